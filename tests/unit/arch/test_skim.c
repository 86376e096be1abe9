/* Wherever capstone knows an instruction, the skim agrees on its length, flow and target. */
#include <capstone.h>
#include <dlfcn.h>
#include <string.h>

#include "arch/arch.h"
#include "binary/elf/frames.h"

#include "tests/unit/support/test.h"

#define ADDRESS 0x40000000
#define RANDOM_INSTRUCTIONS 100000
#define PREFIXES "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3@ABCDEFGHIJKLMNO"

struct judge {
	const struct arch_cpu *cpu;
	csh handle;
	cs_insn *instruction;
	size_t compared, wrong;
};

struct verdict {
	enum arch_flow flow;
	uint64_t target;
};

static bool is_named(const cs_insn *instruction, const char *names)
{
	const char *name = strrchr(instruction->mnemonic, ' '); /* after any prefix */
	char word[CS_MNEMONIC_SIZE + 2];

	snprintf(word, sizeof(word), " %s ", name ? name + 1 : instruction->mnemonic);
	return strstr(names, word);
}

static struct verdict x86_verdict(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	bool is_direct = x86->op_count && x86->operands[0].type == X86_OP_IMM;
	struct verdict verdict = { FLOW_NEXT, 0 };

	if (is_named(instruction, " call lcall "))
		verdict.flow = is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	else if (is_named(instruction, " jmp ljmp "))
		verdict.flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	else if (strstr(instruction->mnemonic, "j") && is_direct)
		verdict.flow = FLOW_BRANCH;
	else if (is_named(instruction, " loop loope loopne xbegin "))
		verdict.flow = FLOW_BRANCH;
	else if (is_named(instruction, " ret retf retfq iret iretd iretq "))
		verdict.flow = FLOW_RETURN;
	else if (is_named(instruction, " hlt ud2 "))
		verdict.flow = FLOW_TRAP;
	if (arch_flow_is_direct(verdict.flow))
		verdict.target = (uint64_t)x86->operands[0].imm;
	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
	     operand++)
		if (operand->type == X86_OP_MEM &&
		    (operand->mem.base == X86_REG_RIP || operand->mem.base == X86_REG_EIP))
			verdict.target = instruction->address + instruction->size +
					 (uint64_t)(int32_t)operand->mem.disp;
	return verdict;
}

static struct verdict aarch64_verdict(const cs_insn *instruction)
{
	static const char *const names[] = {
		[FLOW_NEXT] = "",
		[FLOW_CALL] = " bl ",
		[FLOW_JUMP] = " b b.al b.nv bc.al bc.nv ",
		[FLOW_INDIRECT_CALL] = " blr blraa blrab blraaz blrabz ",
		[FLOW_RETURN] = " ret retaa retab ",
		[FLOW_INDIRECT_JUMP] = " br braa brab braaz brabz ",
		[FLOW_TRAP] = " brk udf ",
		[FLOW_BRANCH] = " cbz cbnz tbz tbnz ",
	};
	const char *last = strrchr(instruction->op_str, '#');
	bool is_conditional = !strncmp(instruction->mnemonic, "b.", 2) ||
			      !strncmp(instruction->mnemonic, "bc.", 3);
	struct verdict verdict = { is_conditional ? FLOW_BRANCH : FLOW_NEXT, 0 };

	for (size_t flow = 0; flow < ARRAY_SIZE(names); flow++)
		if (is_named(instruction, names[flow]))
			verdict.flow = (enum arch_flow)flow;
	if (arch_flow_is_direct(verdict.flow) ||
	    (is_named(instruction, " adr ldr ldrsw prfm ") && !strchr(instruction->op_str, '[')))
		verdict.target = strtoull(last + 1, NULL, 0);
	return verdict;
}

/*
 * Intel and AMD differ on a branch with a size prefix, and on ud0 and ud1. Capstone 4 reads a byte
 * too many after an instruction that sets its own rounding.
 */
static bool is_disputed(const cs_insn *instruction, enum arch_flow flow)
{
	size_t prefixes = strspn((const char *)instruction->bytes, PREFIXES);
	bool has_size_prefix = memchr(instruction->bytes, 0x66, prefixes) ||
			       memchr(instruction->bytes, 0x67, prefixes);

	return (has_size_prefix && (arch_flow_is_direct(flow) || flow == FLOW_RETURN)) ||
	       is_named(instruction, " ud0 ud1 ud2b ") || strstr(instruction->op_str, "-sae}");
}

/* Returns the size by capstone, or 0. */
static size_t compare(struct judge *judge, const uint8_t *code, size_t room, uint64_t address)
{
	const cs_insn *known = judge->instruction;
	struct arch_instruction skimmed = {};

	if (!cs_disasm_iter(judge->handle, &(const uint8_t *){ code }, &room,
			    &(uint64_t){ address }, judge->instruction))
		return 0;

	struct verdict verdict = (judge->cpu == &x86_64_cpu ? x86_verdict : aarch64_verdict)(known);

	if (judge->cpu == &x86_64_cpu && is_disputed(known, verdict.flow))
		return 0;
	judge->compared++;
	if (judge->cpu->skim(code, known->size, address, &skimmed) && skimmed.size == known->size &&
	    skimmed.flow == verdict.flow && skimmed.target == verdict.target)
		return known->size;
	if (judge->wrong++ < 20) {
		for (size_t i = 0; i < known->size; i++)
			print_error("%02x ", code[i]);
		print_error("%s %s: skimmed as %u bytes, flow %u, to %lx\n", known->mnemonic,
			    known->op_str, skimmed.size, skimmed.flow, skimmed.target);
	}
	return known->size;
}

static struct judge judge_open(const struct arch_cpu *cpu)
{
	struct judge judge = { .cpu = cpu };

	assert_int_equal(cpu == &x86_64_cpu ? cs_open(CS_ARCH_X86, CS_MODE_64, &judge.handle)
					    : cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &judge.handle),
			 CS_ERR_OK);
	cs_option(judge.handle, CS_OPT_DETAIL, CS_OPT_ON);
	judge.instruction = cs_malloc(judge.handle);
	return judge;
}

static void judge_close(struct judge *judge, size_t least_compared)
{
	cs_free(judge->instruction, 1);
	cs_close(&judge->handle);
	assert_int_equal(judge->wrong, 0);
	assert_in_range(judge->compared, least_compared, SIZE_MAX);
}

static void compare_random(const struct arch_cpu *cpu, const char *const *starts, size_t count)
{
	struct judge judge = judge_open(cpu);
	uint8_t code[16];

	srandom(1);
	for (size_t round = 0; round < RANDOM_INSTRUCTIONS; round++) {
		const char *start = starts[round % count];

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = i < strlen(start) ? (uint8_t)start[i] : (uint8_t)random();
		compare(&judge, code, sizeof(code) - 1, ADDRESS);
	}
	judge_close(&judge, RANDOM_INSTRUCTIONS / 4);
}

TEST(random_x86_64_instructions_agree)
{
	static const char *const starts[] = {
		"",         "",         "\x48",         "\x66",         "\x67",     "\xf3",
		"\x66\x48", "\x0f",     "\x66\x0f",     "\xf2\x0f",     "\xf3\x0f", "\x0f\x38",
		"\xc5",     "\xc4\xe2", "\x66\x0f\x38", "\x66\x0f\x3a", "\xc4\xe3", "\x62\xf1",
		"\x62\xf2", "\x62\xf3", "\x8f\xe8",     "\xff",
	};

	compare_random(&x86_64_cpu, starts, ARRAY_SIZE(starts));
}

TEST(random_aarch64_instructions_agree)
{
	compare_random(&aarch64_cpu, (const char *const[]){ "" }, 1);
}

TEST(the_code_of_libc_agrees)
{
	struct judge judge = judge_open(&ARCH_HOST);
	struct elf_file *file;
	Dl_info libc;
	size_t count;

	assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc));
	assert_null(elf_file_open(libc.dli_fname, &file));

	struct frames *frames = frames_open(file);

	for (const struct frame_entry *each = frames_all(frames, &count); count--; each++) {
		const uint8_t *code = elf_file_bytes(file, each->start).at;
		size_t size = each->end - each->start;
		struct arch_instruction unknown;

		for (size_t at = 0, step; at < size && !each->is_signal_frame; at += step) {
			step = compare(&judge, code + at, size - at, each->start + at);
			if (!step) {
				assert_true(ARCH_HOST.skim(code + at, size - at, 0, &unknown));
				step = unknown.size;
			}
		}
	}
	frames_close(frames);
	elf_file_close(file);
	judge_close(&judge, 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_x86_64_instructions_agree),
		cmocka_unit_test(random_aarch64_instructions_agree),
		cmocka_unit_test(the_code_of_libc_agrees),
	};

	return cmocka_run_group_tests_name("skim", tests, NULL, NULL);
}
