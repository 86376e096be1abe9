/*
 * stub: the code that a patched function jumps to, written for that function and its mode.
 *
 * A stub has a first part, which falls through into the moved code, and a second part after that
 * code. With no `parts` it only leads to a handler. With them, the first part counts or hides the
 * call by itself, and the second leads to the handlers for any other call.
 *
 * All stubs with the same `parts` have the same shape. Freestanding, and works on any host.
 */
#pragma once

#include "arch/emitter.h"
#include "wire/plan.h"
#include "wire/pool.h"

/* Calls are hidden within this many bytes of stack below a limit. */
#define HIDDEN_RANGE_BITS 17
#define HIDDEN_RANGE (1 << HIDDEN_RANGE_BITS)

/* Where a thread's pointers to its pages of counters begin, in what `counters_at` points to. */
#define COUNTER_PAGES_AT 128

struct arch_stub {
	uint32_t serial;          /* which handlers get */
	uint64_t handler_pointer; /* near the stub, as are the next two */
	const uint8_t *kept;      /* the function's landing pad, which runs before the stub */
	size_t kept_size;

	unsigned parts;           /* enum stub_parts. The rest is read only as these need it */
	size_t copy_size;         /* of the moved code between the two parts */
	uint64_t decider_pointer; /* to the handler for calls that the stub cannot settle */
	uint64_t counted_flag;    /* a byte that is set while the function is counted */
	uint64_t hide_key;        /* the address of the pool's */
	uint64_t finder_pointer;  /* to arch_find_state() */
	uint32_t counter;

	/* From the thread pointer or, with STUB_USES_TABLE, from the thread's state. */
	int32_t counters_at, hide_limit_at, plain_below_at;
};

enum stub_label {
	LABEL_SHOWN,
	LABEL_DONE,
	LABEL_MOVED_CODE,
	LABEL_TIMED,
	LABEL_UNDECIDED,
	LABEL_SKIP, /* a handler that only runs the function */
	LABEL_END,
	LABEL_COUNT
};

#define LARGEST_STUB 384

/* Offsets count as if there were no moved code. */
struct arch_stub_shape {
	uint16_t labels[LABEL_COUNT];
	uint8_t pushed[LARGEST_STUB]; /* how many bytes the stub has on the stack at each offset */
};

static inline size_t stub_first_size(const struct arch_stub_shape *shape)
{
	return shape->labels[LABEL_MOVED_CODE];
}

/* Of a label, from the start of a stub. */
static inline size_t stub_offset_of(const struct arch_stub_shape *shape, enum stub_label label,
				    size_t copy_size)
{
	bool follows_copy =
		label > LABEL_MOVED_CODE && shape->labels[label] >= stub_first_size(shape);

	return shape->labels[label] + (follows_copy ? copy_size : 0);
}

/* For each CPU's generator, which runs once to measure a shape and then once for each stub. */
struct stub_writer {
	struct emitter out;
	const struct arch_stub *stub;
	struct arch_stub_shape *shape;
	bool measures;
};

static inline uint64_t stub_address_of(const struct stub_writer *writer, enum stub_label label)
{
	return writer->out.address + stub_offset_of(writer->shape, label, writer->stub->copy_size);
}

static inline void stub_place(struct stub_writer *writer, enum stub_label label)
{
	if (writer->measures)
		writer->shape->labels[label] = (uint16_t)writer->out.size;
	if (label == LABEL_MOVED_CODE)
		writer->out.size += writer->stub->copy_size;
}

/* From the next instruction on. */
static inline void stub_note_pushed(struct stub_writer *writer, uint8_t bytes)
{
	for (size_t at = writer->out.size; writer->measures && at < LARGEST_STUB; at++)
		writer->shape->pushed[at] = bytes;
}

static inline int32_t stub_page_at(uint32_t counter)
{
	return (int32_t)(COUNTER_PAGES_AT + counter / BLOCK_COUNTERS * sizeof(uint64_t));
}

static inline int32_t stub_counter_at(uint32_t counter)
{
	return (int32_t)(BLOCK_HEADER_SIZE + counter % BLOCK_COUNTERS * sizeof(uint64_t));
}

typedef void stub_generator(struct stub_writer *writer);

static inline void stub_measure(stub_generator *generate, unsigned parts,
				struct arch_stub_shape *shape)
{
	uint8_t scratch[LARGEST_STUB];

	/* No real offset is zero, for which an instruction has a shorter form. */
	const struct arch_stub model = {
		.parts = parts, .counters_at = 1, .hide_limit_at = 1, .plain_below_at = 1
	};

	generate(&(struct stub_writer){ { .out = scratch }, &model, shape, true });
}

/* The moved code is the caller's to write. */
static inline void stub_write(stub_generator *generate, struct arch_stub_shape *shape,
			      const struct arch_stub *stub, uint8_t *out, uint64_t address)
{
	generate(&(struct stub_writer){ { .out = out, .address = address }, stub, shape, false });
}
