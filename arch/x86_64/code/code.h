/* code: the functions of x86_64_cpu, which arch/arch.h describes. */
#pragma once

#include "arch/arch.h"
#include "arch/emitter.h"
#include "arch/x86_64/code/x86.h"

bool x86_skim(const uint8_t *code, size_t room, uint64_t address, struct arch_instruction *out);

bool x86_open_decoder(struct arch_decoder *decoder);
void x86_close_decoder(struct arch_decoder *decoder);

/* As x86_skim(), but only for an instruction that is understood well enough to be moved. */
bool x86_decode(struct arch_decoder *decoder, const uint8_t *code, size_t room, uint64_t address,
		struct arch_instruction *out);

bool x86_pointer_is_only_called(struct arch_decoder *decoder, const uint8_t *function, size_t size,
				size_t load);

bool x86_pointer_goes_to_thunk(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			       const uint8_t *thunk, size_t room);

bool x86_follow_system_call(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			    struct arch_system_call *call);
bool x86_uses_constant(const uint8_t *code, size_t size, uint64_t value);

bool x86_move_code(struct arch_decoder *decoder, struct arch_move *move);

void x86_write_jump(uint8_t *out, uint64_t address, uint64_t target);
void x86_write_hop(uint8_t *out, uint64_t address, uint64_t target);
void x86_write_forwarder(uint8_t *out, uint64_t address, uint64_t target, bool through_pointer);
void x86_generate_stub(struct stub_writer *writer);
enum flags_use x86_flags_use(const uint8_t *code, const struct arch_instruction *instruction);
bool x86_redirect(uint8_t *code, uint64_t address, uint64_t target);

extern const struct arch_go_code x86_go_code;
void x86_write_go_hook(struct emitter *out, const struct arch_go_move *go, bool is_exit);
