/* code: the functions of aarch64_cpu, which arch/arch.h describes, and what they build on. */
#pragma once

#include "arch/aarch64/code/a64.h"
#include "arch/arch.h"

bool a64_skim(const uint8_t *code, size_t room, uint64_t address, struct arch_instruction *out);
uint64_t a64_slot_in_register(const uint8_t *code, size_t size, uint64_t address, size_t at);
bool a64_follow_system_call(struct arch_decoder *decoder, const uint8_t *code, size_t size,
			    struct arch_system_call *call);
bool a64_uses_constant(const uint8_t *code, size_t size, uint64_t value);
bool a64_move_code(struct arch_decoder *decoder, struct arch_move *move);

void a64_write_jump(uint8_t *out, uint64_t address, uint64_t target);
void a64_write_forwarder(uint8_t *out, uint64_t address, uint64_t target, bool through_pointer);
void a64_generate_stub(struct stub_writer *writer);
bool a64_redirect(uint8_t *code, uint64_t address, uint64_t target);

enum arch_flow a64_flow_of(uint32_t word);

/* A load or store of one or two registers, at a constant offset from a third. */
struct a64_access {
	int32_t offset;
	int32_t writeback; /* what is added to the base afterwards */
	uint8_t base, size, count;
	uint8_t registers[2]; /* vector ones from A64_VECTORS on */
	bool is_load;
};

bool a64_access_of(uint32_t word, struct a64_access *out);

#define A64_VECTORS 32
#define A64_BIT(number) (1ULL << (number))

/* A bit for each register. Of SVE and SME, only what they may write is known. */
struct a64_effects {
	uint64_t reads, writes;
};

struct a64_effects a64_effects_of(uint32_t word);
