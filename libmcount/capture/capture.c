#include "libmcount/capture/capture.h"

#include "arch/abi_live.h"
#include "libmcount/capture/capture_counters.h"
#include "libmcount/capture/capture_memory.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

/* The program may have scribbled on the steps, so each is checked against the output's bounds. */
struct run {
	const struct arch_registers *registers;
	uint64_t bias;
	uint8_t *out;
	size_t fixed_size, size, room;
};

static void put_bytes(struct run *run, const struct capture_step *step, const void *data,
		      size_t size)
{
	size = MIN(size, step->size);
	if (data)
		memcpy(run->out + step->to, data, size);
	memset(run->out + step->to + size, 0, step->size - size);
}

static inline void put_word(uint8_t *out, size_t size, uint64_t word)
{
	if (size == 8) {
		__builtin_memcpy(out, &word, 8);
	} else if (size == 4) {
		__builtin_memcpy(out, &word, 4);
	} else {
		for (size_t i = 0; i < size; i++, word >>= 8)
			out[i] = (uint8_t)word;
	}
}

static uint64_t word_at(const struct run *run, size_t place)
{
	uint64_t word = 0;

	if (place + sizeof(word) <= run->fixed_size)
		__builtin_memcpy(&word, run->out + place, sizeof(word));
	return word;
}

static inline uint64_t general_sum(const struct arch_registers *registers,
				   const struct capture_step *step)
{
	return registers->general[step->from % ARRAY_SIZE(registers->general)] +
	       (uint64_t)step->value;
}

static uint64_t stack_pointer(const struct run *run)
{
	return run->registers->general[ARCH_STACK_REGISTER];
}

static void put_status(struct run *run, const struct capture_step *step, bool succeeded)
{
	if (!succeeded)
		put_bytes(run, step, NULL, 0);
	if (step->status < run->fixed_size)
		run->out[step->status] = succeeded ? CAPTURE_WHOLE : CAPTURE_FAILED;
}

static void put_vector(struct run *run, const struct capture_step *step)
{
	uint8_t bytes[16] = {};
	size_t skipped = (size_t)step->value % sizeof(bytes);

	abi_read_vector(step->from, bytes);
	put_bytes(run, step, bytes + skipped, sizeof(bytes) - skipped);
}

/* Not inlined, like the next, so that other steps do not pay for its stack. */
__attribute__((noinline)) static void put_extended(struct run *run, const struct capture_step *step)
{
	uint8_t bytes[ABI_EXTENDED_SIZE];
	bool is_in_use = abi_read_extended(step->from, bytes);

	put_bytes(run, step, bytes, sizeof(bytes));
	put_status(run, step, is_in_use);
}

__attribute__((noinline)) static void put_counters(struct run *run, const struct capture_step *step)
{
	struct capture_counters counters;
	bool was_read = capture_read_counters(step->from, &counters);

	put_bytes(run, step, &counters, sizeof(counters));
	put_status(run, step, was_read);
}

static void put_memory(struct run *run, const struct capture_step *step, uint64_t address)
{
	put_status(run, step,
		   capture_copy(run->out + step->to, address, step->size, stack_pointer(run)));
}

static void put_text(struct run *run, const struct capture_step *step)
{
	struct capture_text text = { .start = (uint16_t)run->size };
	size_t limit = MIN((size_t)step->value, run->room - run->size), size = 0;
	uint64_t address = word_at(run, step->from);
	uint8_t *out = run->out + run->size;

	if (step->operation == CAPTURE_STRING) {
		text.status = capture_copy_string(out, address, limit, stack_pointer(run), &size);
	} else if (step->operation == CAPTURE_STACK) {
		size = capture_copy_some(out, stack_pointer(run), limit, stack_pointer(run));
		text.status = CAPTURE_CUT;
	} else {
		uint64_t length = word_at(run, step->length);

		if (capture_copy(out, address, MIN(length, limit), stack_pointer(run))) {
			size = MIN(length, limit);
			text.status = size < length ? CAPTURE_CUT : CAPTURE_WHOLE;
		}
	}
	text.size = (uint16_t)size;
	run->size += size;
	put_bytes(run, step, &text, sizeof(text));
}

static uint32_t current_cpu(void)
{
	uint32_t cpu;

	if (!abi_read_cpu(&cpu) && kernel_call(SYS_getcpu, &cpu))
		return UINT32_MAX;
	return cpu;
}

__attribute__((noinline)) static void run_step(struct run *run, const struct capture_step *step)
{
	switch (step->operation) {
	case CAPTURE_VECTOR:
		put_vector(run, step);
		break;
	case CAPTURE_CONSTANT:
		put_word(run->out + step->to, step->size, (uint64_t)step->value);
		break;
	case CAPTURE_ADDRESS:
		put_word(run->out + step->to, step->size, run->bias + (uint64_t)step->value);
		break;
	case CAPTURE_CPU:
		put_word(run->out + step->to, step->size, current_cpu());
		break;
	case CAPTURE_EXTENDED:
		put_extended(run, step);
		break;
	case CAPTURE_FRAME:
		put_memory(run, step, general_sum(run->registers, step));
		break;
	case CAPTURE_MEMORY:
		put_memory(run, step, word_at(run, step->from) + (uint64_t)step->value);
		break;
	case CAPTURE_COUNTERS:
		put_counters(run, step);
		break;
	case CAPTURE_STRING:
	case CAPTURE_SLICE:
	case CAPTURE_STACK:
		put_text(run, step);
		break;
	default:
		break;
	}
}

size_t capture_run(const void *program, size_t program_size, const struct arch_registers *registers,
		   uint64_t module_bias, void *out, size_t room)
{
	struct capture_header header;

	if (program_size < sizeof(header))
		return 0;
	__builtin_memcpy(&header, program, sizeof(header));
	room = MIN(room, capture_room(program, program_size));
	if (header.fixed_size > room)
		return 0;

	struct run run = {
		registers, module_bias, out, header.fixed_size, header.fixed_size, room
	};
	struct capture_step step;

	for (size_t at = sizeof(header); at + sizeof(step) <= program_size; at += sizeof(step)) {
		__builtin_memcpy(&step, (const uint8_t *)program + at, sizeof(step));
		if (unlikely((size_t)step.to + step.size > header.fixed_size))
			return 0;
		if (step.operation == CAPTURE_GENERAL)
			put_word((uint8_t *)out + step.to, step.size,
				 general_sum(registers, &step));
		else
			run_step(&run, &step);
	}
	return run.size;
}
