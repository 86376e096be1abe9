/* The input is a function. It is read and moved as each CPU's code, and followed as the host's. */
#include "arch/abi.h"
#include "fuzz.h"

#define ADDRESS 0x400000
#define LARGEST_INPUT 256

/* The buffers are as small as is allowed, so that the sanitizer sees any excess. */
static void move(const struct arch_cpu *cpu, struct arch_decoder *decoder, const uint8_t *code,
		 size_t size)
{
	auto_free uint8_t *out = xmalloc(ARCH_MOVED_ROOM(size));
	auto_free struct arch_mark *marks = xcalloc(ARCH_MARKS_ROOM(size), sizeof(*marks));
	struct arch_move move = { code,           ADDRESS, ADDRESS + 0x1000000, ADDRESS, size,
				  cpu->jump_size, out,     .marks = marks };

	if (!cpu->move_code(decoder, &move))
		return;
	for (size_t i = 0; i < move.mark_count; i++)
		if (marks[i].moved > move.out_size || marks[i].original > size)
			abort();
}

static void read_as(const struct arch_cpu *cpu, struct arch_decoder *decoder, const uint8_t *code,
		    size_t size)
{
	struct arch_instruction one;
	size_t at = 0, movable = 0;

	for (; at < size && cpu->skim(code + at, size - at, ADDRESS + at, &one); at += one.size) {
		if (!one.size || one.size > size - at)
			abort();
		if (cpu->pointer_is_only_called && (one.traits & TRAIT_LOADS_POINTER))
			cpu->pointer_is_only_called(decoder, code, size, at);
		if (cpu->slot_in_register &&
		    (one.flow == FLOW_INDIRECT_CALL || one.flow == FLOW_INDIRECT_JUMP))
			cpu->slot_in_register(code, size, ADDRESS, at);
		if (at + one.size <= ARCH_MAX_MOVED)
			movable = at + one.size;
	}
	if (movable >= cpu->jump_size)
		move(cpu, decoder, code, movable);
}

static void ignore_transfer(void *context, uint64_t target, uint64_t next, bool is_call)
{
	(void)context, (void)target, (void)next, (void)is_call;
}

static void follow(struct arch_decoder *decoder, const uint8_t *code, size_t size)
{
	struct piece result = abi_numbered_result(size % 2, 1, 8);
	struct abi_prologue prologue;

	abi_prologue_follow(decoder, code, size, &prologue);
	for (int64_t offset = -48; offset < 0; offset += 4)
		abi_prologue_origin(&prologue, ABI_FRAME_ADDRESS, offset, 8);
	abi_visit_transfers(code, size, ADDRESS, ignore_transfer, NULL);
	abi_result_use(decoder, code, size, 0, &result);
	abi_may_change(decoder, code, size, &result);
	arch_origin_of(code + size / 2, size / 2, size - size / 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct arch_cpu *const cpus[] = { ARCH_CPUS };
	static struct arch_decoder decoders[ARRAY_SIZE(cpus)];
	static bool is_open[ARRAY_SIZE(cpus)];

	for (size_t i = 0; size <= LARGEST_INPUT && i < ARRAY_SIZE(cpus); i++) {
		is_open[i] = is_open[i] || cpus[i]->open_decoder(&decoders[i]);
		if (is_open[i])
			read_as(cpus[i], &decoders[i], data, size);
		if (cpus[i] == &ARCH_HOST)
			follow(&decoders[i], data, size);
	}
	return 0;
}
