/*
 * write: the fixed pieces of code that patching writes, or looks for.
 *
 * Our code pages are not guarded by BTI, so a jump from them is
 * accepted wherever a call or a jump is.
 */
#include <sys/syscall.h>

#include "arch/aarch64/code/code.h"
#include "arch/aarch64/code/emit.h"

#define MOVZ_W 0x52800000U
#define MOVK_W_HIGH 0x72a00000U

void arch_write_jump(uint8_t *out, uint64_t address, uint64_t target)
{
	a64_emit_branch(&(struct a64_emitter){ .out = out, .address = address }, A64_B, target);
}

void arch_write_hop(uint8_t *out, uint64_t address, uint64_t target)
{
	arch_write_jump(out, address, target);
}

size_t arch_write_forwarder(uint8_t *out, uint64_t address, uint64_t target, bool through_pointer)
{
	struct a64_emitter emitter = { .out = out, .address = address };

	if (!through_pointer) {
		a64_emit_branch(&emitter, A64_B, target);
		return emitter.size;
	}

	/* As a PLT entry: lazy binding knows the slot by x16. */
	a64_emit_page(&emitter, A64_X16, target);
	a64_emit_load(&emitter, A64_X17, A64_X16, target);
	a64_emit_add(&emitter, A64_X16, target);
	a64_emit(&emitter, A64_BR | A64_X17 << 5);
	return emitter.size;
}

/*
 * A far jump takes a register, so x16 and x17 are pushed. The handlers come back to the stub's
 * end, which pops them and runs on into the moved code.
 */
void arch_write_stub(uint8_t *out, uint64_t address, const struct arch_stub *stub)
{
	struct a64_emitter emitter = { .out = out, .address = address };
	uint32_t pad = stub->kept_size ? a64_word(stub->kept) : A64_NOP;

	a64_emit(&emitter, a64_signs_link(pad) ? pad | A64_SIGN_TO_CHECK : A64_NOP);
	a64_emit(&emitter, A64_PUSH_X16_X17);
	a64_emit(&emitter, MOVZ_W | (stub->serial & 0xffff) << 5 | A64_X17);
	a64_emit(&emitter, MOVK_W_HIGH | stub->serial >> 16 << 5 | A64_X17);
	a64_emit_page(&emitter, A64_X16, stub->handler_pointer);
	a64_emit_load(&emitter, A64_X16, A64_X16, stub->handler_pointer);
	a64_emit(&emitter, A64_BR | A64_X16 << 5);
	a64_emit(&emitter, A64_BTI | A64_BTI_FOR_CALLS);
	a64_emit(&emitter, A64_POP_X16_X17);
}

uint64_t arch_stub_entry(uint64_t stub)
{
	return stub;
}

unsigned arch_stub_pushed(unsigned offset)
{
	return offset >= 2 * A64_SIZE ? A64_PAIR_SIZE : 0;
}

bool arch_redirect(uint8_t *code, uint64_t address, uint64_t target)
{
	uint8_t new[A64_SIZE];
	struct a64_emitter emitter = { .out = new, .address = address };
	struct arch_instruction old;

	a64_skim(code, ARCH_MAX_INSTRUCTION, address, &old);
	if (arch_flow_is_direct(old.flow))
		a64_emit_branch(&emitter, a64_word(code), target);
	else if (old.flow == FLOW_INDIRECT_CALL || old.flow == FLOW_INDIRECT_JUMP)
		a64_emit_branch(&emitter, old.flow == FLOW_INDIRECT_CALL ? A64_BL : A64_B, target);
	if (!emitter.size || emitter.out_of_reach)
		return false;
	__builtin_memcpy(code, new, sizeof(new));
	return true;
}

enum arch_origin arch_origin_of(const uint8_t *code, size_t before, size_t after)
{
	if (after >= 2 * A64_SIZE && a64_word(code) == A64_CALL_NUMBER(SYS_rt_sigreturn) &&
	    a64_word(code + A64_SIZE) == A64_SVC)
		return ORIGIN_SIGNAL;
	if (before >= A64_SIZE && arch_flow_is_call(a64_flow_of(a64_word(code - A64_SIZE))))
		return ORIGIN_CALL;
	return ORIGIN_MADE_UP;
}

void arch_sync_code(const void *start, size_t size)
{
	const uint64_t data_is_coherent = 1 << 28, code_is_coherent = 1 << 29;
	static uint64_t cache_type;
	uint64_t end = (uint64_t)start + size;

	if (!cache_type)
		__asm__("mrs %0, ctr_el0" : "=r"(cache_type));

	uint64_t data_line = 4 << (cache_type >> 16 & 15), code_line = 4 << (cache_type & 15);

	for (uint64_t at = align_down((uint64_t)start, data_line);
	     at < end && !(cache_type & data_is_coherent); at += data_line)
		__asm__ volatile("dc cvau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish" : : : "memory");
	for (uint64_t at = align_down((uint64_t)start, code_line);
	     at < end && !(cache_type & code_is_coherent); at += code_line)
		__asm__ volatile("ic ivau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish; isb" : : : "memory");
}
