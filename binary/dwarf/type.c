#include "binary/dwarf/type.h"

#include <inttypes.h>

#include "utils/text.h"

/* The largest enumerator below `ceiling` that is part of `rest`; of equal ones, the first. */
static const struct enumerator *largest_part(const struct type *type, int64_t rest, int64_t ceiling)
{
	const struct enumerator *best = NULL;

	for (size_t i = 0; i < type->enumerator_count; i++) {
		int64_t value = type->enumerators[i].value;
		bool fits = type->enum_style == ENUM_SUM ? value >= 0 && value <= rest
							 : value > 0 && (rest & value) == value;

		if (fits && value < ceiling && (!best || value > best->value))
			best = &type->enumerators[i];
	}
	return best;
}

bool type_name_value(const struct type *type, int64_t value, struct bytes *text)
{
	size_t named = 0;

	for (size_t i = 0; i < type->enumerator_count; i++) {
		if (type->enumerators[i].value == value) {
			text_add(text, type->enumerators[i].name);
			return true;
		}
	}
	for (int64_t ceiling = INT64_MAX; value > 0 && type->enum_style != ENUM_LIST; named++) {
		const struct enumerator *part = largest_part(type, value, ceiling);

		if (!part)
			break;
		text_add(text, named ? "|" : "");
		text_add(text, part->name);
		value -= part->value;
		ceiling = part->value;
	}
	if (named && value)
		text_printf(text, "+%#" PRIx64, value);
	return named;
}
