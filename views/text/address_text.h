/* address_text: writes what is known of an address, as text for people or as one line of JSON. */
#pragma once

#include "analysis/address_source.h"
#include "binary/names/demangle.h"
#include "utils/bytes.h"

/* Both append text that is safe to print, without a final newline. */
void address_text(struct bytes *text, const struct address_facts *facts, enum demangle_style style);
void address_json(struct bytes *text, const struct address_facts *facts, enum demangle_style style);
