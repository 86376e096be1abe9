/*
 * arguments_program: compiles values into a capture program, and notes what its output will mean.
 *
 * The notes are a list of fields, each followed by its members. Positions are offsets in the
 * fixed part of the output.
 */
#pragma once

#include "binary/dwarf/signature.h"
#include "wire/capture.h"

#define NOWHERE UINT16_MAX

enum field_kind {
	FIELD_UNKNOWN,
	FIELD_SCALAR,   /* `size` bytes at `at`, or some bits of them */
	FIELD_STRING,   /* a capture_text at `text`, from the pointer at `pointer` */
	FIELD_LETTERS,  /* an array of `size` characters at `at` */
	FIELD_COMPOUND, /* `member_count` members follow */

	/* Go's, with their own bytes at `at`. */
	FIELD_SLICE,     /* its members are its first elements, however many it has */
	FIELD_INTERFACE, /* its members are its type, and its value's head as two strings */
};

struct field {
	enum field_kind kind;
	const struct type *type;
	const char *name;
	uint16_t at, size;
	uint16_t pointer, text;
	uint8_t bit_offset, bit_size;
	uint16_t address; /* of the pointer that led to it, or NOWHERE */
	uint16_t status;  /* of the byte that says whether it could be read, or NOWHERE */
	uint16_t member_count;
	uint16_t descendants; /* members, and theirs */
	uint8_t argument;     /* the N of argN, or 0 */
	bool is_hidden, is_cut;
	bool is_pointee; /* the value is a pointer, and this is what it points at */
};

/* Zero, with a string size, is empty. */
struct capture_program {
	size_t string_size;
	VEC(struct capture_step) steps;
	VEC(struct field) fields;
	size_t fixed_size, text_room;
	struct bytes code; /* set by capture_program_finish() */
};

/* Adds a field. Its types must outlive the program. */
void capture_program_add_value(struct capture_program *program, const struct parameter *value,
			       uint8_t argument, bool is_hidden);

/* These add no field. Each returns a position; those that can fail have their status just after. */
uint16_t capture_program_add_cpu(struct capture_program *program);
uint16_t capture_program_add_counters(struct capture_program *program, enum capture_source source);
uint16_t capture_program_add_return_address(struct capture_program *program);

/* The registers of ARCH_SAMPLED_COLUMNS but for the program counter, and then a capture_text. */
uint16_t capture_program_add_stack(struct capture_program *program, size_t size);

/* `size` bytes at an address of the module or, with `is_slot`, at the pointer that lies there. */
uint16_t capture_program_add_variable(struct capture_program *program, uint64_t address,
				      bool is_slot, size_t size);

void capture_program_finish(struct capture_program *program);
void capture_program_free(struct capture_program *program);
