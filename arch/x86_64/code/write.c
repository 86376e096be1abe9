/* write: the fixed pieces of code that patching writes. */
#include "arch/x86_64/code/code.h"
#include "arch/x86_64/code/emit.h"

void x86_write_jump(uint8_t *out, uint64_t address, uint64_t target)
{
	emit_jump(&(struct emitter){ .out = out, .address = address }, target);
}

void x86_write_hop(uint8_t *out, uint64_t address, uint64_t target)
{
	emit_short_jump(&(struct emitter){ .out = out, .address = address }, target);
}

void x86_write_forwarder(uint8_t *out, uint64_t address, uint64_t target, bool through_pointer)
{
	struct emitter emitter = { .out = out, .address = address };

	emit_endbr64(&emitter);
	if (through_pointer)
		emit_jump_through(&emitter, memory_near(target));
	else
		emit_jump(&emitter, target);
}

/* Emits `old`, whose bytes are `code`, with another target. False if it has no such form. */
static bool emit_redirected(struct emitter *out, const uint8_t *code,
			    const struct arch_instruction *old, uint64_t target)
{
	if (old->flow == FLOW_INDIRECT_CALL || old->flow == FLOW_INDIRECT_JUMP) {
		/* The direct form is a byte shorter. Linkers fill that with this prefix too. */
		emit_bytes(out, code, old->opcode_at);
		emit_byte(out, X86_OPCODE_ADDRESS_SIZE_PREFIX);
		if (old->flow == FLOW_INDIRECT_CALL)
			emit_call(out, target);
		else
			emit_jump(out, target);
		return true;
	}
	emit_bytes(out, code, old->field_at);
	if (old->traits & TRAIT_LOADS_POINTER)
		out->out[old->opcode_at] = X86_OPCODE_LEA;
	else if (!arch_flow_is_direct(old->flow))
		return false;
	if (old->traits & TRAIT_SHORT_REACH)
		emit_short_offset(out, target);
	else
		emit_offset(out, target, 0);
	return true;
}

bool x86_redirect(uint8_t *code, uint64_t address, uint64_t target)
{
	struct arch_instruction old;
	uint8_t new[X86_MAX_INSTRUCTION];
	struct emitter emitter = { .out = new, .address = address };

	if (!x86_skim(code, X86_MAX_INSTRUCTION, address, &old) || !old.target ||
	    !emit_redirected(&emitter, code, &old, target) || emitter.out_of_reach ||
	    emitter.size != old.size)
		return false;
	emit_bytes(&(struct emitter){ .out = code }, new, emitter.size);
	return true;
}
