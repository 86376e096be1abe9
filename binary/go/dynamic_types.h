/* dynamic_types: what an interface holds, from the descriptions of types in a Go program. */
#pragma once

#include "binary/elf/symbols.h"

/* Only so many bytes of a value are described. */
#define GO_VALUE_HEAD_SIZE 32

struct go_part {
	char *name; /* of a field, or NULL */
	enum {
		GO_PART_SIGNED,
		GO_PART_UNSIGNED,
		GO_PART_BOOL,
		GO_PART_FLOAT,
		GO_PART_STRING,
	} kind;
	uint8_t offset, size;
};

/* The parts are those of what the interface's second word points at. */
struct go_dynamic_type {
	char *name;
	struct go_part parts[4];
	size_t part_count;
	bool has_more;
};

struct go_dynamic_types;

/* NULL without the symbol at which the descriptions begin. */
struct go_dynamic_types *go_dynamic_types_open(const struct elf_file *file,
					       const struct symbols *symbols);
void go_dynamic_types_close(struct go_dynamic_types *types);

/* For the description at this address of the file. NULL if there is none. */
const struct go_dynamic_type *go_dynamic_types_find(struct go_dynamic_types *types,
						    uint64_t address);
