/*
 * option_file: splits the file of --opt-file into words, as a shell would, but expands nothing.
 *
 * The file must be UTF-8, with any kind of line end. A word that starts with # begins a comment. A
 * backslash escapes only a quote, a space, # or the end of a line, so that a regular expression can
 * be written as it is.
 */
#pragma once

#include "utils/words.h"

/* Appends the words, which the caller owns. */
struct error *option_file_read(const char *path, struct words *out);

/* The same for a text. */
struct error *words_split(const char *text, struct words *out);
