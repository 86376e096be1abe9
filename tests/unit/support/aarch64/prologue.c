#include "tests/unit/support/prologue.h"

#include "arch/aarch64/code/emit.h"

#define NUMBERED "0,1,2,3"
#define LOADED "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17"

/* x19 holds the state's address. A prologue may call, so it returns through x20. */
__asm__(".text\n.p2align 2\n.globl prologue_run\nprologue_run:\n"
	"stp x19, x20, [sp, -32]!; str x30, [sp, 16]; mov x19, x1; mov x30, x0\n"
	"ldr x0, [x19, 256]; and x0, x0, 0xf0000000; msr nzcv, x0\n"
	".irp n, " NUMBERED "; ldr q\\n, [x19, 272 + 16 * \\n]; .endr\n"
	".irp n, " LOADED "; ldr x\\n, [x19, 8 * \\n]; .endr\n"
	"adr x20, 1f; blr x30; 1:\n"
	".irp n, " LOADED "; str x\\n, [x19, 8 * \\n]; .endr\n"
	".irp n, " NUMBERED "; str q\\n, [x19, 272 + 16 * \\n]; .endr\n"
	"mrs x0, nzcv; str x0, [x19, 256]; mov x0, sp; str x0, [x19, 248]\n"
	"ldr x30, [sp, 16]; ldp x19, x20, [sp], 32; ret");

#define ADDS 0xab000000U
#define RET 0xd65f0000U
#define LOADED_COUNT 18

void prologue_write_helper(uint8_t *helper, bool reads_return_address)
{
	struct emitter emitter = { .out = helper };

	emit_u32(&emitter, ADDS | (reads_return_address ? A64_LR : 1) << 16 | 2 << 5 | 2);
	emit_u32(&emitter, RET | A64_LR << 5);
}

static void emit_near(struct emitter *emitter, uint32_t word, uint64_t address)
{
	uint32_t distance = (uint32_t)(address - emitter_here(emitter));

	emit_u32(emitter, word | (distance & 3) << 29 | a64_bits(distance, 2, 19) << 5);
}

static void add_branch(struct emitter *emitter, uint64_t target)
{
	uint32_t variant =
		random_below(2) << 31 | random_below(2) << 24 | random_below(LOADED_COUNT);
	const uint32_t forms[] = { A64_B, 0x54000000 | random_below(16), 0x34000000 | variant,
				   0x36000000 | variant | random_below(32) << 19 };

	a64_emit_branch(emitter, forms[random_below(ARRAY_SIZE(forms))], target);
}

static void add_literal_load(struct emitter *emitter, unsigned to, uint64_t literal)
{
	/* ldr w, x; ldrsw; prfm; ldr s, d, q */
	static const uint8_t opcodes[] = { 0x18, 0x58, 0x98, 0xd8, 0x1c, 0x5c, 0x9c };
	uint32_t opcode = opcodes[random_below(ARRAY_SIZE(opcodes))];

	emit_near(emitter, opcode << 24 | (opcode & 4 ? to % 4 : to), literal);
}

void prologue_add_step(struct prologue *prologue, uint64_t target)
{
	struct emitter emitter = { prologue->code, (uint64_t)prologue->code, prologue->size,
				   false };
	unsigned first = random_below(LOADED_COUNT), second = random_below(LOADED_COUNT);
	uint64_t data = (uint64_t)prologue->data + 16 * random_below(PROLOGUE_DATA_SIZE / 16);
	uint32_t decrement = 0xd1000400 | first << 5 | first;

	switch (random_below(9)) {
	case 0:
		emit_u32(&emitter, ADDS | second << 16 | first << 5 | first);
		break;
	case 1:
		a64_emit_adr(&emitter, random_below(8) ? first : A64_SP, data + random_below(4));
		break;
	case 2:
		a64_emit_address(&emitter, first, data);
		a64_emit_access(&emitter, false, A64_X, second, first, 0);
		break;
	case 3:
		add_literal_load(&emitter, random_below(8) ? first : A64_SP, data);
		break;
	case 4:
	case 5:
		add_branch(&emitter, target);
		break;
	case 6: /* 1: sub first, 1; tbnz first, 2, 1b */
		emit_u32(&emitter, decrement);
		a64_emit_branch(&emitter, 0x37100000 | first, emitter_here(&emitter) - A64_SIZE);
		break;
	case 7:
		a64_emit_call(&emitter, (uint64_t)prologue->helper);
		break;
	default:
		a64_emit_adr(&emitter, first, (uint64_t)prologue->helper);
		a64_emit_call_to_register(&emitter, first);
	}
	prologue->size = emitter.size;
}

void prologue_add_return(struct prologue *prologue)
{
	struct emitter emitter = { .out = prologue->code, .size = prologue->size };

	emit_u32(&emitter, RET | 20 << 5);
	prologue->size = emitter.size;
}
