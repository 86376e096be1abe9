/*
 * write: the fixed pieces of code that patching writes.
 *
 * Our code pages are not guarded by BTI, so a jump from them is accepted wherever a call or a jump
 * is.
 */
#include "arch/aarch64/code/code.h"
#include "arch/aarch64/code/emit.h"

void a64_write_jump(uint8_t *out, uint64_t address, uint64_t target)
{
	a64_emit_jump(&(struct emitter){ .out = out, .address = address }, target);
}

void a64_write_forwarder(uint8_t *out, uint64_t address, uint64_t target, bool through_pointer)
{
	struct emitter emitter = { .out = out, .address = address };

	if (!through_pointer)
		return a64_emit_jump(&emitter, target);

	/* As in a PLT entry, x16 holds the GOT slot's address, which lazy binding needs. */
	a64_emit_adrp(&emitter, A64_X16, target);
	a64_emit_load(&emitter, A64_X, A64_X17, A64_X16, target % A64_PAGE);
	a64_emit_add(&emitter, A64_X16, A64_X16, target % A64_PAGE);
	a64_emit_jump_to_register(&emitter, A64_X17);
}

bool a64_redirect(uint8_t *code, uint64_t address, uint64_t target)
{
	uint8_t new[A64_SIZE];
	struct emitter emitter = { .out = new, .address = address };
	struct arch_instruction old;

	a64_skim(code, A64_MAX_INSTRUCTION, address, &old);
	if (arch_flow_is_direct(old.flow))
		a64_emit_branch(&emitter, a64_word(code), target);
	else if (old.flow == FLOW_INDIRECT_CALL)
		a64_emit_call(&emitter, target);
	else if (old.flow == FLOW_INDIRECT_JUMP)
		a64_emit_jump(&emitter, target);
	if (!emitter.size || emitter.out_of_reach)
		return false;
	__builtin_memcpy(code, new, sizeof(new));
	return true;
}
