/*
 * fields: parses the lists of names that -f and -s take, and the value of --format.
 *
 * Each view supplies its own names. An error marks the mistake and lists the choices.
 */
#pragma once

#include "utils/vec.h"

#define FIELD_BIT(number) (1U << (number))

/* The names of a view's fields in its own order, ending with NULL, and which are meant when. */
struct field_names {
	const char *const *names;
	uint32_t defaults, all;
};

/* `text` is NULL for the defaults, a list, "+" and a list, "none" or "all". */
struct error *fields_parse(const char *text, const struct field_names *fields, uint32_t *chosen);

struct sort_keys {
	unsigned *items;
	size_t count, capacity;
};

/* These append the index of each name in `text`. An empty name can never be chosen. */
struct error *names_parse(const char *text, const char *what, const char *const *names,
			  struct sort_keys *out);
struct error *sort_keys_parse(const char *text, const char *const *names, struct sort_keys *out);

/* For --format. NULL is the first of `names`. */
struct error *format_parse(const char *text, const char *command, const char *const *names,
			   int *format);
