#include "tests/unit/support/prologue.h"

#include "arch/x86_64/code/emit.h"

#define NUMBERED "0,1,2,3"
#define LOADED "rax,rcx,rdx,rbx,rbp,rsi,r8,r9,r10,r11,r12,r13,r14,r15"

/* The state's address waits on the stack, and the entry's above the return address. */
__asm__(".text\n.globl prologue_run\nprologue_run:\n"
	".irp r, rbx,rbp,r12,r13,r14,r15,rsi,rdi; push %\\r; .endr\n"
	"mov %rsi, %rdi; mov 256(%rdi), %rax; and $0x8d5, %eax; push %rax; popf\n"
	".irp n, " NUMBERED "; movups 272 + 16 * \\n(%rdi), %xmm\\n; .endr\n"
	".set at, 8; .irp r, " LOADED "; mov at(%rdi), %\\r; .set at, at + 8; .endr\n"
	"mov (%rdi), %rdi; call *(%rsp); xchg %rdi, 8(%rsp); pushf; pop 256(%rdi)\n"
	".set at, 8; .irp r, " LOADED "; mov %\\r, at(%rdi); .set at, at + 8; .endr\n"
	".irp n, " NUMBERED "; movups %xmm\\n, 272 + 16 * \\n(%rdi); .endr\n"
	"pop %rax; pop (%rdi); .irp r, r15,r14,r13,r12,rbp,rbx; pop %\\r; .endr; ret");

#define POINTER_AT 32 /* after the helper lies its address */

/* For the instructions that only a traced program has, which have no emitter. */
#define emit_text(emitter, literal) emit_bytes(emitter, literal, sizeof(literal) - 1)

void prologue_write_helper(uint8_t *helper, bool reads_return_address)
{
	struct emitter emitter = { .out = helper };

	if (reads_return_address)
		emit_text(&emitter, "\x4c\x03\x04\x24"); /* add (%rsp), %r8 */
	emit_text(&emitter, "\x49\x11\xe1\xc3");         /* adc %rsp, %r9; ret */
	emitter.size = POINTER_AT;
	emit_bytes(&emitter, &helper, sizeof(helper));
}

static unsigned any_register(void)
{
	unsigned number = random_below(16);

	return number == 4 ? 0 : number; /* not rsp */
}

/* add, or, adc, sbb, and, sub, xor, cmp or mov, in either direction */
static unsigned any_operation(void)
{
	unsigned which = random_below(9);

	return (which == 8 ? 0x89 : which * 8 + 1) + 2 * random_below(2);
}

static void emit_data_operand(struct emitter *emitter, const struct prologue *prologue,
			      unsigned reg, size_t immediate_size)
{
	emit_byte(emitter, (reg & 7) << 3 | 5);
	emit_offset(emitter, (uint64_t)prologue->data + 16 * random_below(PROLOGUE_DATA_SIZE / 16),
		    immediate_size);
	while (immediate_size--)
		emit_byte(emitter, random_below(256));
}

static void add_data_access(struct emitter *emitter, const struct prologue *prologue)
{
	/* mov, add, cmp, test, rol and imul with a constant; lock xadd; then SSE and AVX. */
	static const struct {
		const char *opcode;
		uint8_t reg, immediate_size;
	} forms[] = {
		{ "\xc6", 0, 1 },
		{ "\x66\xc7", 0, 2 },
		{ "\x48\xc7", 0, 4 },
		{ "\x48\x83", 0, 1 },
		{ "\x81", 7, 4 },
		{ "\xf6", 0, 1 },
		{ "\x66\xf7", 0, 2 },
		{ "\xf7", 3, 0 },
		{ "\xc1", 0, 1 },
		{ "\x4c\x69", 2, 4 },
		{ "\xf0\x0f\xc1", 6, 0 },
		{ "\x48\x8d", 3, 0 },
		{ "\x0f\x10", 1, 0 },
		{ "\x0f\x11", 2, 0 },
		{ "\x66\x0f\x70", 0, 1 },
		{ "\x0f\xba", 4, 1 },
		{ "\x66\x0f\x3a\x0f", 3, 1 },
		{ "\xc5\xf1\xef", 2, 0 },
		{ "\xc4\xe3\x71\x0f", 0, 1 },
	};
	size_t which = random_below(ARRAY_SIZE(forms) - (__builtin_cpu_supports("avx") ? 0 : 2));

	emit_bytes(emitter, forms[which].opcode, __builtin_strlen(forms[which].opcode));
	emit_data_operand(emitter, prologue, forms[which].reg, forms[which].immediate_size);
}

static void add_branch(struct emitter *emitter, uint64_t target)
{
	unsigned condition = random_below(16), form = random_below(6);
	const unsigned short_opcodes[] = { 0x70 + condition, 0xeb, 0xe0 + condition % 4 };

	if (!random_below(4))
		emit_text(emitter, "\x3e"); /* a hint */
	if (form < ARRAY_SIZE(short_opcodes)) {
		emit_byte(emitter, short_opcodes[form]);
		emit_short_offset(emitter, target);
	} else if (form == 3) {
		emit_jump(emitter, target);
	} else {
		emit_branch(emitter, condition, target);
	}
}

static void add_call(struct emitter *emitter, uint64_t helper)
{
	switch (random_below(5)) {
	case 0:
		return emit_call(emitter, helper);
	case 1:
		return emit_call_through(emitter, memory_near(helper + POINTER_AT));
	case 2:
		emit_lea(emitter, X86_R11, memory_near(helper));
		return emit_text(emitter, "\x3e\x41\xff\xd3"); /* notrack call *%r11 */
	case 3:
		emit_push_memory(emitter, memory_near(helper + POINTER_AT));
		return emit_text(emitter, "\xff\x14\x24\x5e"); /* call *(%rsp); pop %rsi */
	default:
		return emit_jump_through(emitter, memory_near(helper + POINTER_AT));
	}
}

void prologue_add_step(struct prologue *prologue, uint64_t target)
{
	struct emitter emitter = { prologue->code, (uint64_t)prologue->code, prologue->size,
				   false };
	unsigned first = any_register(), second = any_register();

	switch (random_below(9)) {
	case 0:
		emit_byte(&emitter, 0x48 | first >> 3 << 2 | second >> 3);
		emit_byte(&emitter, any_operation());
		emit_byte(&emitter, 0xc0 | (first & 7) << 3 | (second & 7));
		break;
	case 1:
		emit_byte(&emitter, 0x48 | first >> 3 << 2);
		emit_byte(&emitter, any_operation());
		emit_data_operand(&emitter, prologue, first, 0);
		break;
	case 2:
	case 3:
		add_data_access(&emitter, prologue);
		break;
	case 4:
	case 5:
		add_branch(&emitter, target);
		break;
	case 6: /* and $7, %ecx; inc %ecx; 1: adc %rcx, %rax; loop 1b */
		emit_text(&emitter, "\x83\xe1\x07\xff\xc1\x48\x11\xc8\xe2\xfb");
		break;
	case 7: /* 1: shr %rdx; jc 1b */
		emit_text(&emitter, "\x48\xd1\xea\x72\xfb");
		break;
	default:
		add_call(&emitter, (uint64_t)prologue->helper);
	}
	prologue->size = emitter.size;
}

void prologue_add_return(struct prologue *prologue)
{
	prologue->code[prologue->size++] = 0xc3;
}
