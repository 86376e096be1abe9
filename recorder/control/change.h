/* change: what a client asks a running recorder to select from now on, and its encoding. */
#pragma once

#include "trace/filter/filter_rules.h"
#include "trace/filter/spec_list.h"
#include "utils/bytes.h"
#include "utils/cursor.h"

struct change {
	struct filter_options filter; /* its items, syntax, depth, time, size and switch count */
	struct spec_list selection;
};

void change_encode(const struct change *change, struct bytes *out);

/* The texts point into the bytes. The change must be freed even if this returns false. */
bool change_decode(struct cursor bytes, struct change *out);
void change_free(struct change *change);

/* A new string, with a space before each word. It is empty if the change asks for nothing. */
char *change_describe(const struct change *change) NEVER_NULL;
