/*
 * sampled_addresses: the instructions that samples found on a stack, and their source lines.
 *
 * It is part of the catalog. trace/inlined_functions.h makes it ready for the views.
 */
#pragma once

#include "binary/dwarf/source_lines.h"
#include "utils/cursor.h"
#include "utils/map.h"
#include "utils/text_pool.h"

/* Where one function was, at an address. Equal texts have equal pointers. */
struct sampled_line {
	struct source_frame source;
	uint32_t function;
	bool counts_for_caller; /* it has no line, or is a system header's code in the program's */
};

struct sampled_address {
	uint64_t address; /* the ELF file's own */
	uint32_t function;
	uint32_t first_line, line_count; /* innermost first. All but the last are inlined */
};

/* Zero is empty. */
struct sampled_addresses {
	VEC(struct sampled_address) all;
	VEC(struct sampled_line) lines;
	struct text_pool texts;
	struct map known_texts;     /* by hash */
	bool has_inlined_functions; /* each line has its `function` */
};

void sampled_addresses_free(struct sampled_addresses *addresses);

/* These read the fields of STORE_SAMPLED_ADDRESS and STORE_SAMPLED_LINES. */
void sampled_addresses_read(struct sampled_addresses *addresses, struct cursor *fields,
			    size_t function_count);
void sampled_addresses_read_lines(struct sampled_addresses *addresses, struct cursor *fields);

/* Adds the next frame of an address, and copies its texts. No other address's may come between. */
void sampled_addresses_add_line(struct sampled_addresses *addresses,
				struct sampled_address *address, struct source_frame frame);
