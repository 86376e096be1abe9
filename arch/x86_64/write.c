/* write: the fixed pieces of code that patching writes, or looks for. */
#include "arch/x86_64/code/emit.h"

#define LANDING_PAD_SIZE (sizeof(ENDBR64) - 1)
#define PUSH_SIZE 5

void arch_write_jump(uint8_t *out, uint64_t address, uint64_t target)
{
	emit_jump(&(struct emitter){ .out = out, .address = address }, target);
}

void arch_write_hop(uint8_t *out, uint64_t address, uint64_t target)
{
	out[0] = 0xeb;
	out[1] = (uint8_t)(target - address - ARCH_HOP_SIZE);
}

size_t arch_write_forwarder(uint8_t *out, uint64_t address, uint64_t target, bool through_pointer)
{
	struct emitter emitter = { .out = out, .address = address };

	emit_text(&emitter, ENDBR64);
	if (through_pointer)
		emit_jump_through(&emitter, target);
	else
		emit_jump(&emitter, target);
	return emitter.size;
}

void arch_write_stub(uint8_t *out, uint64_t address, const struct arch_stub *stub)
{
	struct emitter emitter = { .out = out, .address = address };

	emit_text(&emitter, ENDBR64 "\x68"); /* push $serial */
	emit_u32(&emitter, stub->serial);
	emit_jump_through(&emitter, stub->handler_pointer);

	/* For a function that is not traced just now: drop the serial, and run on into the copy. */
	emit_text(&emitter, ENDBR64 "\x48\x8d\x64\x24\x08");
}

uint64_t arch_stub_entry(uint64_t stub)
{
	return stub + LANDING_PAD_SIZE;
}

unsigned arch_stub_pushed(unsigned offset)
{
	return offset >= LANDING_PAD_SIZE + PUSH_SIZE ? 8 : 0;
}

bool arch_redirect(uint8_t *code, uint64_t address, uint64_t target)
{
	struct arch_instruction old;
	uint8_t new[ARCH_MAX_INSTRUCTION];
	struct emitter emitter = { .out = new, .address = address };

	if (!arch_skim(code, ARCH_MAX_INSTRUCTION, address, &old) || !old.target)
		return false;
	if (old.traits & TRAIT_SHORT_REACH) {
		int64_t offset = (int64_t)(target - address - old.size);

		if (offset != (int8_t)offset || old.field_at + 1 != old.size)
			return false;
		code[old.field_at] = (uint8_t)offset;
		return true;
	}
	emit_bytes(&emitter, code, old.field_at);
	if (old.traits & TRAIT_LOADS_POINTER) {
		new[old.opcode_at] = 0x8d; /* lea */
	} else if (old.flow == FLOW_INDIRECT_CALL || old.flow == FLOW_INDIRECT_JUMP) {
		/* As linkers relax these: the address-size prefix fills the spare byte. */
		new[old.opcode_at] = 0x67;
		new[old.opcode_at + 1] = old.flow == FLOW_INDIRECT_CALL ? 0xe8 : 0xe9;
	} else if (!arch_flow_is_direct(old.flow)) {
		return false;
	}
	emit_offset(&emitter, target, 0);
	if (emitter.out_of_reach)
		return false;
	for (size_t i = 0; i < emitter.size; i++)
		code[i] = new[i];
	return true;
}

/* The CPU keeps its caches coherent. */
void arch_sync_code(const void *start, size_t size)
{
	(void)start, (void)size;
}

/* CET is for a whole process, not for pages. */
int arch_guard_protection(void)
{
	return 0;
}

enum arch_origin arch_origin_of(const uint8_t *code, size_t before, size_t after)
{
	/* mov $SYS_rt_sigreturn, %rax (or %eax); syscall */
	static const char wide[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05",
			  narrow[] = "\xb8\x0f\0\0\0\x0f\x05";
	struct arch_instruction call;

	if ((after >= 9 && !__builtin_memcmp(code, wide, 9)) ||
	    (after >= 7 && !__builtin_memcmp(code, narrow, 7)))
		return ORIGIN_SIGNAL;
	for (size_t size = 2; size <= MIN(before, 7); size++)
		if (arch_skim(code - size, size, 0, &call) && call.size == size &&
		    arch_flow_is_call(call.flow))
			return ORIGIN_CALL;
	return ORIGIN_MADE_UP;
}
