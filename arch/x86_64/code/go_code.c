/* go_code: recognises what Go's compiler makes, and writes the hooks of arch/go_hooks.h. */
#include "arch/stub.h"
#include "arch/x86_64/code/code.h"
#include "arch/x86_64/code/emit.h"

/* Of the two limits in a goroutine, for its own stack and for that of its thread. */
#define STACK_GUARD_AT 16
#define SYSTEM_STACK_GUARD_AT 24

#define HOOK_JUMP_SIZE 13

static bool is_comparison(const uint8_t *code, size_t size, enum x86_register with, int32_t guard)
{
	uint8_t bytes[X86_MAX_INSTRUCTION];
	struct emitter expected = { .out = bytes };

	emit_operate(&expected, X86_COMPARE, with, memory_at(X86_R14, guard));
	for (size_t i = 0; i < MIN(size, expected.size); i++)
		if (code[i] != bytes[i])
			return false;
	return size == expected.size;
}

/* A function with a large frame first subtracts that, in r12. */
static bool checks_stack(const uint8_t *code, size_t size)
{
	return is_comparison(code, size, X86_RSP, STACK_GUARD_AT) ||
	       is_comparison(code, size, X86_R12, STACK_GUARD_AT) ||
	       is_comparison(code, size, X86_RSP, SYSTEM_STACK_GUARD_AT) ||
	       is_comparison(code, size, X86_R12, SYSTEM_STACK_GUARD_AT);
}

static bool loads_goroutine(const uint8_t *code)
{
	return *code == X86_OPCODE_FS_PREFIX;
}

static bool jumps_by_table(const uint8_t *code, const struct arch_instruction *jump)
{
	return code[jump->opcode_at + 1] >> 6 != X86_MODE_REGISTER && !jump->target;
}

const struct arch_go_code x86_go_code = {
	checks_stack,
	loads_goroutine,
	jumps_by_table,
	.integer_registers = { X86_RAX, X86_RBX, X86_RCX, X86_RDI, X86_RSI, X86_R8, X86_R9, X86_R10,
			       X86_R11 },
	.integer_register_count = 9,
	.float_register_count = 15,
};

void x86_write_go_hook(struct emitter *out, const struct arch_go_move *go, bool is_exit)
{
	size_t data_size = (is_exit ? 2 : 4) * sizeof(uint32_t);

	emit_lea(out, X86_R12, memory_near(emitter_here(out) + HOOK_JUMP_SIZE + data_size));
	emit_jump_through(out, memory_near(is_exit ? go->exit_pointer : go->point_pointer));
	if (!is_exit) {
		emit_u32(out, (uint32_t)stub_page_at(go->counter));
		emit_u32(out, (uint32_t)stub_counter_at(go->counter));
	}
	emit_u32(out, is_exit ? go->exit_word : go->point_word);
	emit_u32(out, go->serial);
}
