/* Each emitter and each writer gives the expected bytes, which capstone reads as was meant. */
#include <capstone.h>
#include <string.h>

#include "arch/aarch64/code/emit.h"
#include "arch/arch.h"
#include "arch/stub.h"
#include "arch/x86_64/code/emit.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define HERE 0x1000

static uint8_t code[LARGEST_STUB];
static struct emitter emitter;

/* An empty emitter at HERE. */
static struct emitter *out(void)
{
	memset(code, 0, sizeof(code));
	emitter = (struct emitter){ .out = code, .address = HERE };
	return &emitter;
}

/* The buffer of an emitter that holds `size` bytes, for a writer to fill or to change. */
static uint8_t *room(size_t size, const char *bytes)
{
	out()->size = size;
	return bytes ? memcpy(code, bytes, size) : code;
}

static void write_stub(const struct arch_cpu *cpu, struct arch_stub stub)
{
	struct arch_stub_shape shape = {};

	stub_measure(cpu->generate_stub, stub.parts, &shape);
	stub_write(cpu->generate_stub, &shape, &stub, room(shape.labels[LABEL_END], NULL), HERE);
}

/* Capstone 4 spells these otherwise than later versions. */
static void add_instruction(struct bytes *text, const cs_insn *instruction)
{
	static const char *const spellings[][2] = {
		{ "hint #0x22", "bti c" },
		{ "hint #0x1f", "autibsp" },
		{ "xchg rax, rdi", "xchg rdi, rax" },
	};
	const char *name = strcmp(instruction->mnemonic, "movz") ? instruction->mnemonic : "mov";
	auto_free char *whole =
		xasprintf("%s%s%s", name, *instruction->op_str ? " " : "", instruction->op_str);
	const char *shown = whole;

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		shown = strcmp(whole, spellings[i][0]) ? shown : spellings[i][1];
	text_printf(text, "%s%s", text->count ? "; " : "", shown);
}

static void expect_text(cs_arch arch, cs_mode mode, const char *expected)
{
	auto_vec struct bytes text = {};
	cs_insn *instructions;
	csh handle;

	assert_false(emitter.out_of_reach);
	assert_int_equal(cs_open(arch, mode, &handle), CS_ERR_OK);

	size_t count = cs_disasm(handle, code, emitter.size, HERE, 0, &instructions);

	for (size_t i = 0; i < count; i++)
		add_instruction(&text, &instructions[i]);
	assert_string_equal(text_string(&text), expected);
	assert_int_equal(instructions[count - 1].address + instructions[count - 1].size,
			 emitter_here(&emitter));
	cs_free(instructions, count);
	cs_close(&handle);
}

static void expect_x86(const char *bytes, const char *text)
{
	auto_vec struct bytes hex = {};

	for (size_t i = 0; i < emitter.size; i++)
		text_printf(&hex, "%s%02x", i ? " " : "", code[i]);
	assert_string_equal(text_string(&hex), bytes);
	expect_text(CS_ARCH_X86, CS_MODE_64, text);
}

static void expect_a64(const char *words, const char *text)
{
	auto_vec struct bytes hex = {};

	for (size_t i = 0; i < emitter.size; i += A64_SIZE)
		text_printf(&hex, "%s%08x", i ? " " : "", a64_word(code + i));
	assert_string_equal(text_string(&hex), words);
	expect_text(CS_ARCH_ARM64, CS_MODE_ARM, text);
}

TEST(x86_every_register_can_be_the_destination_and_the_base)
{
	static const char *const names[] = {
		"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
		"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"
	};
	static const struct {
		int32_t value;
		const char *text;
	} displacements[] = {
		{ 0, "" },           { 127, " + 0x7f" },  { 128, " + 0x80" },
		{ -128, " - 0x80" }, { -129, " - 0x81" },
	};

	for (unsigned to = 0; to < X86_GENERAL_REGISTERS; to++)
		for (unsigned base = 0; base < X86_GENERAL_REGISTERS; base++)
			for (size_t i = 0; i < ARRAY_SIZE(displacements); i++) {
				auto_free char *text =
					xasprintf("lea %s, [%s%s]", names[to], names[base],
						  displacements[i].text);

				emit_lea(out(), to, memory_at(base, displacements[i].value));
				expect_text(CS_ARCH_X86, CS_MODE_64, text);
			}
}

TEST(x86_memory_operands_take_their_shortest_form)
{
	emit_lea(out(), X86_RAX, memory_at(X86_RDI, 0));
	expect_x86("48 8d 07", "lea rax, [rdi]");
	emit_lea(out(), X86_RSP, memory_at(X86_RSP, 8));
	expect_x86("48 8d 64 24 08", "lea rsp, [rsp + 8]");
	emit_lea(out(), X86_R9, memory_at(X86_R13, 0));
	expect_x86("4d 8d 4d 00", "lea r9, [r13]");
	emit_lea(out(), X86_RCX, memory_at(X86_R12, 0x100));
	expect_x86("49 8d 8c 24 00 01 00 00", "lea rcx, [r12 + 0x100]");
	emit_push_memory(out(), memory_in_thread(0x30));
	expect_x86("64 ff 34 25 30 00 00 00", "push qword ptr fs:[0x30]");
	emit_store_constant(out(), X86_64_BITS, memory_in_thread(-8), 1);
	expect_x86("64 48 c7 04 25 f8 ff ff ff 01 00 00 00",
		   "mov qword ptr fs:[0xfffffffffffffff8], 1");
}

TEST(x86_an_operand_near_rip_counts_from_the_end_of_its_instruction)
{
	emit_lea(out(), X86_R11, memory_near(HERE + 0x107));
	expect_x86("4c 8d 1d 00 01 00 00", "lea r11, [rip + 0x100]");
	emit_store_constant(out(), X86_32_BITS, memory_near(HERE), 7);
	expect_x86("c7 05 f6 ff ff ff 07 00 00 00", "mov dword ptr [rip - 0xa], 7");
}

TEST(x86_data_instructions)
{
	emit_move_constant(out(), X86_32_BITS, X86_RAX, 15);
	expect_x86("b8 0f 00 00 00", "mov eax, 0xf");
	emit_move_constant(out(), X86_32_BITS, X86_R10, 1);
	expect_x86("41 ba 01 00 00 00", "mov r10d, 1");
	emit_move_constant(out(), X86_64_BITS, X86_RSI, 15);
	expect_x86("48 c7 c6 0f 00 00 00", "mov rsi, 0xf");
	emit_store_constant(out(), X86_32_BITS, memory_at(X86_RSP, 4), 0x7f00);
	expect_x86("c7 44 24 04 00 7f 00 00", "mov dword ptr [rsp + 4], 0x7f00");
	emit_exchange(out(), X86_RAX, X86_RDI);
	expect_x86("48 97", "xchg rdi, rax");
	emit_exchange(out(), X86_R8, X86_RDX);
	expect_x86("4c 87 c2", "xchg rdx, r8");
	emit_push_constant(out(), 1);
	expect_x86("68 01 00 00 00", "push 1");
	emit_pop_memory(out(), memory_at(X86_RSP, -16));
	expect_x86("8f 44 24 f0", "pop qword ptr [rsp - 0x10]");
}

TEST(x86_control_instructions)
{
	emit_call(out(), 0x2000);
	expect_x86("e8 fb 0f 00 00", "call 0x2000");
	emit_jump(out(), HERE);
	expect_x86("e9 fb ff ff ff", "jmp 0x1000");
	emit_branch(out(), 4, 0x1012);
	expect_x86("0f 84 0c 00 00 00", "je 0x1012");
	emit_short_jump(out(), HERE + 129);
	expect_x86("eb 7f", "jmp 0x1081");
	emit_call_through(out(), memory_at(X86_R8, 8));
	expect_x86("41 ff 50 08", "call qword ptr [r8 + 8]");
	emit_jump_through(out(), memory_at(X86_RSP, -8));
	expect_x86("ff 64 24 f8", "jmp qword ptr [rsp - 8]");
	emit_endbr64(out());
	expect_x86("f3 0f 1e fa", "endbr64");
	emit_syscall(out());
	expect_x86("0f 05", "syscall");
}

TEST(x86_writers)
{
	const struct arch_cpu *cpu = &x86_64_cpu;

	cpu->write_hop(room(cpu->hop_size, NULL), HERE, HERE - 16);
	expect_x86("eb ee", "jmp 0xff0");
	cpu->write_forwarder(room(cpu->forwarder_size, NULL), HERE, HERE + 0x10a, true);
	expect_x86("f3 0f 1e fa ff 25 00 01 00 00", "endbr64; jmp qword ptr [rip + 0x100]");
	write_stub(cpu, (struct arch_stub){ .serial = 0x10002, .handler_pointer = HERE + 0x10f });
	expect_x86(
		"f3 0f 1e fa 68 02 00 01 00 ff 25 00 01 00 00 f3 0f 1e fa 48 8d 64 24 08",
		"endbr64; push 0x10002; jmp qword ptr [rip + 0x100]; endbr64; lea rsp, [rsp + 8]");
}

TEST(x86_a_redirected_instruction_keeps_its_size)
{
	const struct arch_cpu *cpu = &x86_64_cpu;

	assert_true(cpu->redirect(room(6, "\xff\x15\0\1\0\0"), HERE, 0x2000)); /* call *256(%rip) */
	expect_x86("67 e8 fa 0f 00 00", "call 0x2000");
	assert_true(cpu->redirect(room(7, "\x48\x8b\x05\0\1\0\0"), HERE, HERE + 0x17)); /* mov */
	expect_x86("48 8d 05 10 00 00 00", "lea rax, [rip + 0x10]");
	assert_true(cpu->redirect(room(2, "\x74\x10"), HERE, HERE + 4));
	expect_x86("74 02", "je 0x1004");
	assert_false(cpu->redirect(room(2, "\x74\x10"), HERE, HERE + 130));
	expect_x86("74 10", "je 0x1012");
}

TEST(a64_constants_and_addresses)
{
	a64_emit_constant(out(), A64_32_BITS, A64_X17, 0x12345678);
	expect_a64("528acf11 72a24691", "mov w17, #0x5678; movk w17, #0x1234, lsl #16");
	a64_emit_constant(out(), A64_64_BITS, 1, 0x40003000200010);
	expect_a64("d2800201 f2a00401 f2c00601 f2e00801",
		   "mov x1, #0x10; movk x1, #0x20, lsl #16; movk x1, #0x30, lsl #32; "
		   "movk x1, #0x40, lsl #48");
	a64_emit_add(out(), 3, A64_SP, 4095);
	expect_a64("913fffe3", "add x3, sp, #0xfff");
	a64_emit_adr(out(), A64_LR, HERE - 3);
	expect_a64("30fffffe", "adr x30, #0xffd");
	a64_emit_address(out(), 5, 0x123456);
	expect_a64("d0000905 911158a5", "adrp x5, #0x123000; add x5, x5, #0x456");
}

TEST(a64_loads_and_stores_scale_their_offset)
{
	static const struct {
		enum a64_operand operand;
		const char *load_word, *load, *store_word, *store;
	} cases[] = {
		{ A64_W, "b9402041", "ldr w1, [x2, #0x20]", "b9002041", "str w1, [x2, #0x20]" },
		{ A64_X, "f9401041", "ldr x1, [x2, #0x20]", "f9001041", "str x1, [x2, #0x20]" },
		{ A64_SIGNED_W, "b9802041", "ldrsw x1, [x2, #0x20]", NULL, NULL },
		{ A64_S, "bd402041", "ldr s1, [x2, #0x20]", "bd002041", "str s1, [x2, #0x20]" },
		{ A64_D, "fd401041", "ldr d1, [x2, #0x20]", "fd001041", "str d1, [x2, #0x20]" },
		{ A64_Q, "3dc00841", "ldr q1, [x2, #0x20]", "3d800841", "str q1, [x2, #0x20]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		a64_emit_load(out(), cases[i].operand, 1, 2, 32);
		expect_a64(cases[i].load_word, cases[i].load);
		if (!cases[i].store)
			continue;
		a64_emit_access(out(), false, cases[i].operand, 1, 2, 32);
		expect_a64(cases[i].store_word, cases[i].store);
	}
	a64_emit_push_pair(out(), 0, A64_LR);
	expect_a64("a9bf7be0", "stp x0, x30, [sp, #-0x10]!");
	a64_emit_pop_pair(out(), 0, A64_LR);
	expect_a64("a8c17be0", "ldp x0, x30, [sp], #0x10");
}

TEST(a64_control_instructions)
{
	a64_emit_jump(out(), HERE - 4);
	expect_a64("17ffffff", "b #0xffc");
	a64_emit_call(out(), 0x2000);
	expect_a64("94000400", "bl #0x2000");
	a64_emit_branch(out(), 0xb4000040, 0x1100); /* cbz x0, .+8 */
	expect_a64("b4000800", "cbz x0, #0x1100");
	a64_emit_call_to_register(out(), 9);
	expect_a64("d63f0120", "blr x9");
	a64_emit_system_call(out(), 139);
	expect_a64("d2801168 d4000001", "mov x8, #0x8b; svc #0");
}

TEST(a64_writers)
{
	const struct arch_cpu *cpu = &aarch64_cpu;
	const uint32_t pad = A64_PACIBSP;

	cpu->write_forwarder(room(cpu->forwarder_size, NULL), HERE, 0x3018, true);
	expect_a64("d0000010 f9400e11 91006210 d61f0220",
		   "adrp x16, #0x3000; ldr x17, [x16, #0x18]; add x16, x16, #0x18; br x17");
	write_stub(cpu, (struct arch_stub){ 0x200030, 0x3018, (const void *)&pad,
					    .kept_size = sizeof(pad) });
	expect_a64(
		"d50323ff a9bf47f0 52800611 72a00411 d0000010 f9400e10 d61f0200 d503245f a8c147f0",
		"autibsp; stp x16, x17, [sp, #-0x10]!; mov w17, #0x30; movk w17, #0x20, lsl #16; "
		"adrp x16, #0x3000; ldr x16, [x16, #0x18]; br x16; bti c; "
		"ldp x16, x17, [sp], #0x10");
	assert_true(cpu->redirect(room(4, "\x20\x01\x3f\xd6"), HERE, 0x2000)); /* blr x9 */
	expect_a64("94000400", "bl #0x2000");
}

TEST(what_does_not_fit_is_marked_as_out_of_reach)
{
	emit_short_jump(out(), HERE + 130);
	assert_true(emitter.out_of_reach);
	emit_push_memory(out(), memory_near(1ULL << 32));
	assert_true(emitter.out_of_reach);
	a64_emit_jump(out(), HERE + (128 << 20));
	assert_true(emitter.out_of_reach);
	a64_emit_adr(out(), 0, HERE + (1 << 20));
	assert_true(emitter.out_of_reach);
	a64_emit_add(out(), 0, 0, 4096);
	assert_true(emitter.out_of_reach);
	a64_emit_load(out(), A64_X, 0, 0, 4);
	assert_true(emitter.out_of_reach);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_every_register_can_be_the_destination_and_the_base),
		cmocka_unit_test(x86_memory_operands_take_their_shortest_form),
		cmocka_unit_test(x86_an_operand_near_rip_counts_from_the_end_of_its_instruction),
		cmocka_unit_test(x86_data_instructions),
		cmocka_unit_test(x86_control_instructions),
		cmocka_unit_test(x86_writers),
		cmocka_unit_test(x86_a_redirected_instruction_keeps_its_size),
		cmocka_unit_test(a64_constants_and_addresses),
		cmocka_unit_test(a64_loads_and_stores_scale_their_offset),
		cmocka_unit_test(a64_control_instructions),
		cmocka_unit_test(a64_writers),
		cmocka_unit_test(what_does_not_fit_is_marked_as_out_of_reach),
	};

	return cmocka_run_group_tests_name("emit", tests, NULL, NULL);
}
