/* values: converts recorded values into the numbers and strings that both engines pass on. */
#pragma once

#include "trace/value.h"

struct script_value {
	enum {
		SCRIPT_SIGNED,
		SCRIPT_UNSIGNED,
		SCRIPT_REAL,
		SCRIPT_TEXT,
	} kind;
	uint64_t integer;
	double real;
	struct bytes text; /* the caller frees it, after the last use of this struct */
};

/* False after the last. */
bool script_value_next(struct cursor *payload, struct script_value *out);

/* An event's fields, as one text. */
void script_value_of_event(struct cursor payload, struct script_value *out);
