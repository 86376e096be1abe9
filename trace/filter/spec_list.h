/* spec_list: specs as they were typed, in their order, before they are parsed (spec.h). */
#pragma once

#include "utils/vec.h"

struct spec_text {
	char letter; /* says what it is for, such as P or U */
	const char *value;
};

struct spec_list {
	struct spec_text *items;
	size_t count, capacity;
};
