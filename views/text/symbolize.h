/*
 * symbolize: reads addresses, and prints the function and the source line of each on stdout.
 *
 * An address is a hex number, or a line of glibc's backtrace_symbols(). When it reads stdin, it
 * writes every answer before it waits for more, so another program can drive it through pipes.
 */
#pragma once

#include "analysis/address_source.h"
#include "binary/names/demangle.h"

/* `words` ends with NULL. If it has no word, the addresses come from stdin. */
struct error *symbolize_print(struct address_source *source, char **words,
			      enum demangle_style style, bool as_json);
