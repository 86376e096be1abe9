/* Each shape of stub, as capstone reads it, and what x86's instructions do with the flags. */
#include <capstone.h>
#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"
#include "arch/cpus.h"
#include "arch/stub.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define HERE 0x1000
#define COPY_SIZE 16

struct machine {
	const struct arch_cpu *cpu;
	cs_arch arch;
	cs_mode mode;
	const char *nops; /* four bytes of them */
};

static const struct machine x86 = { &x86_64_cpu, CS_ARCH_X86, CS_MODE_64, "\x0f\x1f\x40\x00" };
static const struct machine a64 = { &aarch64_cpu, CS_ARCH_ARM64, CS_MODE_ARM, "\x1f\x20\x03\xd5" };

struct listing {
	struct arch_stub_shape shape;
	cs_insn *items;
	size_t count;
};

static void listing_free(struct listing *listing)
{
	cs_free(listing->items, listing->count);
}

/* The moved code is nops. All of the stub must decode, and nothing may be written after it. */
static struct listing list_stub(const struct machine *machine, unsigned parts, uint32_t counter)
{
	const struct arch_stub stub = {
		.serial = 7,
		.handler_pointer = 0x2000,
		.parts = parts,
		.copy_size = COPY_SIZE,
		.decider_pointer = 0x2008,
		.counted_flag = 0x2010,
		.hide_key = 0x7f0012345678,
		.counter = counter,
		.counters_at = 0x10,
		.hide_limit_at = 0x18,
		.plain_below_at = 0x20,
	};
	struct listing listing = {};
	uint8_t code[LARGEST_STUB + COPY_SIZE + 1] = {};
	csh handle;

	stub_measure(machine->cpu->generate_stub, parts, &listing.shape);
	stub_write(machine->cpu->generate_stub, &listing.shape, &stub, code, HERE);
	for (size_t at = 0; at < COPY_SIZE; at += 4)
		memcpy(code + stub_first_size(&listing.shape) + at, machine->nops, 4);

	size_t size = stub_offset_of(&listing.shape, LABEL_END, COPY_SIZE);

	assert_int_equal(code[size], 0);
	assert_int_equal(cs_open(machine->arch, machine->mode, &handle), CS_ERR_OK);
	listing.count = cs_disasm(handle, code, size, HERE, 0, &listing.items);
	cs_close(&handle);

	const cs_insn *last = &listing.items[listing.count - 1];

	assert_int_equal(last->address + last->size, HERE + size);
	return listing;
}

static bool is(const cs_insn *instruction, const char *mnemonic)
{
	return !strcmp(instruction->mnemonic, mnemonic);
}

static bool leaves(const cs_insn *instruction)
{
	return is(instruction, "br") ||
	       (is(instruction, "jmp") && strchr(instruction->op_str, '['));
}

/* 0 if it is no direct branch. */
static uint64_t target_of(const cs_insn *instruction)
{
	bool branches = instruction->mnemonic[0] == 'j' || is(instruction, "b") ||
			is(instruction, "cbz") || is(instruction, "cbnz");

	return branches && !leaves(instruction)
		       ? strtoull(strstr(instruction->op_str, "0x"), NULL, 16)
		       : 0;
}

static int stack_growth(const cs_insn *instruction)
{
	return is(instruction, "push")                          ? 8
	       : !strcmp(instruction->op_str, "rsp, [rsp + 8]") ? -8
	       : is(instruction, "stp")                         ? 16
	       : is(instruction, "ldp")                         ? -16
								: 0;
}

/* Follows each way forwards, which ends in the moved code or at a handler. */
static void follow(const struct listing *listing, uint64_t address, int pushed, int for_handler)
{
	size_t first_size = stub_first_size(&listing->shape), i = 0;

	while (i < listing->count && listing->items[i].address != address)
		i++;
	assert_true(i < listing->count);

	const cs_insn *instruction = &listing->items[i];
	size_t offset = address - HERE;
	uint64_t target = target_of(instruction);

	if (offset == first_size) {
		assert_int_equal(pushed, 0);
		return;
	}
	assert_int_equal(listing->shape.pushed[offset - (offset > first_size ? COPY_SIZE : 0)],
			 pushed);
	pushed += stack_growth(instruction);
	if (leaves(instruction)) {
		assert_int_equal(pushed, for_handler);
		return;
	}
	if (target > address || is(instruction, "jmp"))
		follow(listing, target, pushed, for_handler);
	if (!is(instruction, "jmp") && !is(instruction, "b"))
		follow(listing, address + instruction->size, pushed, for_handler);
}

static bool is_possible(unsigned parts)
{
	unsigned both = STUB_COUNTS | STUB_HIDES;

	return parts != STUB_KEEPS_FLAGS &&
	       (!(parts & STUB_COUNTS_HIDDEN) || (parts & both) == both);
}

TEST(each_way_through_each_shape_has_the_stack_that_the_shape_states)
{
	for (unsigned parts = 0; parts < STUB_SHAPES; parts++) {
		if (!is_possible(parts))
			continue;

		auto_cleanup(listing_free) struct listing on_x86 = list_stub(&x86, parts, 3);
		auto_cleanup(listing_free) struct listing on_a64 = list_stub(&a64, parts, 3);

		follow(&on_x86, HERE, 0, 8);
		follow(&on_x86, HERE + stub_offset_of(&on_x86.shape, LABEL_SKIP, COPY_SIZE), 8, 8);
		follow(&on_a64, HERE, 0, 16);
	}
}

TEST(no_counter_changes_a_shape)
{
	static const uint32_t counters[] = { 0, 15, BLOCK_COUNTERS - 1, BLOCK_COUNTERS,
					     MOST_COUNTERS - 2 };
	const unsigned parts = STUB_COUNTS | STUB_HIDES | STUB_COUNTS_HIDDEN;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		auto_cleanup(listing_free) struct listing on_x86 =
			list_stub(&x86, parts, counters[i]);
		auto_cleanup(listing_free) struct listing on_a64 =
			list_stub(&a64, parts, counters[i]);

		follow(&on_x86, HERE, 0, 8);
		follow(&on_a64, HERE, 0, 16);
	}
}

/* Of the first part, between the landing pad and the moved code. */
static void expect_first_part(const struct machine *machine, unsigned parts, const char *expected)
{
	auto_cleanup(listing_free) struct listing listing =
		list_stub(machine, parts, BLOCK_COUNTERS + 2);
	auto_vec struct bytes text = {};

	for (size_t i = 1; listing.items[i].address < HERE + stub_first_size(&listing.shape); i++) {
		const cs_insn *instruction = &listing.items[i];

		/* Capstone's versions spell these two differently. */
		if (is(instruction, "hint") || is(instruction, "bti"))
			continue;
		text_printf(&text, "%s%s%s%s", text.count ? "; " : "",
			    is(instruction, "movz") ? "mov" : instruction->mnemonic,
			    *instruction->op_str ? " " : "", instruction->op_str);
	}
	assert_string_equal(text_string(&text), expected);
}

TEST(x86_counts_with_one_increment)
{
	expect_first_part(&x86, STUB_COUNTS,
			  "mov qword ptr [rsp - 0x20], rax; cmp byte ptr [rip + 0x1000], 0; "
			  "je 0x1054; mov rax, qword ptr fs:[0x10]; test rax, rax; je 0x1064; "
			  "mov rax, qword ptr [rax + 0x88]; test rax, rax; je 0x1064; "
			  "inc qword ptr [rax + 0x110]; mov rax, qword ptr [rsp - 0x20]");
}

TEST(x86_hides_with_one_comparison_and_can_keep_the_flags)
{
	expect_first_part(&x86, STUB_HIDES | STUB_KEEPS_FLAGS,
			  "mov qword ptr [rsp - 0x20], rax; lahf; seto al; "
			  "mov qword ptr [rsp - 0x28], rax; "
			  "movabs rax, qword ptr [0x7f0012345678]; add rax, qword ptr fs:[0x18]; "
			  "sub rax, rsp; cmp rax, 0x20000; jae 0x1051; "
			  "mov rax, qword ptr [rsp - 0x28]; add al, 0x7f; sahf; "
			  "mov rax, qword ptr [rsp - 0x20]");
}

TEST(a64_counts_with_an_exclusive_pair)
{
	expect_first_part(&a64, STUB_COUNTS,
			  "stp x16, x17, [sp, #-0x10]!; adrp x16, #0x2000; "
			  "ldrb w16, [x16, #0x10]; cbz x16, #0x1068; mrs x16, tpidr_el0; "
			  "mov w17, #0x10; movk w17, #0, lsl #16; ldr x17, [x16, x17]; "
			  "cbz x17, #0x107c; ldr x16, [x17, #0x88]; cbz x16, #0x107c; "
			  "mov x17, #0x110; add x16, x16, x17; stp x14, x15, [sp, #-0x10]!; "
			  "ldxr x17, [x16]; add x17, x17, #1; stxr w15, x17, [x16]; "
			  "cbnz x15, #0x103c; ldp x14, x15, [sp], #0x10; "
			  "ldp x16, x17, [sp], #0x10");
}

TEST(a64_hides_without_touching_the_flags)
{
	expect_first_part(&a64, STUB_HIDES,
			  "stp x16, x17, [sp, #-0x10]!; mrs x16, tpidr_el0; mov w17, #0x18; "
			  "movk w17, #0, lsl #16; ldr x17, [x16, x17]; mov x16, #0x5678; "
			  "movk x16, #0x1234, lsl #16; movk x16, #0x7f00, lsl #32; "
			  "movk x16, #0, lsl #48; ldr x16, [x16]; add x17, x17, x16; "
			  "add x16, sp, #0x10; sub x17, x17, x16; lsr x17, x17, #0x11; "
			  "cbnz x17, #0x1058; ldp x16, x17, [sp], #0x10");
}

static bool has_register(const uint16_t *registers, size_t count, uint16_t wanted)
{
	while (count && registers[count - 1] != wanted)
		count--;
	return count;
}

static void check_flags_use(csh handle, const uint8_t *code, size_t size, size_t counts[])
{
	struct arch_instruction ours;
	cs_insn *theirs;
	cs_regs read, written;
	uint8_t read_count, written_count;

	if (!x86_64_cpu.skim(code, size, HERE, &ours) || ours.flow != FLOW_NEXT ||
	    !cs_disasm(handle, code, size, HERE, 1, &theirs))
		return;
	assert_int_equal(cs_regs_access(handle, theirs, read, &read_count, written, &written_count),
			 CS_ERR_OK);

	enum flags_use use = x86_64_cpu.flags_use(code, &ours);
	bool is_test = is(theirs, "test"); /* for some forms of which capstone 4 lists no flags */

	if ((use != FLAGS_UNKNOWN && has_register(read, read_count, X86_REG_EFLAGS)) ||
	    (use == FLAGS_REPLACED && !is_test &&
	     !has_register(written, written_count, X86_REG_EFLAGS)))
		fail_msg("%s %s has the use %d", theirs->mnemonic, theirs->op_str, use);
	counts[use]++;
	cs_free(theirs, 1);
}

TEST(x86_flags_use_agrees_with_capstone)
{
	static const char *const starts[] = {
		"",         "\x48",         "\x66",         "\x0f",
		"\x48\x0f", "\x66\x0f",     "\xf2\x0f",     "\xf3\x0f",
		"\x0f\x38", "\x66\x0f\x38", "\xf3\x0f\x38", "\x66\x0f\x3a",
		"\xc5\xf8", "\xc5\xf9",     "\xc4\xe2\x78", "\xc4\xe2\x79",
	};
	size_t counts[FLAGS_REPLACED + 1] = {};
	csh handle;

	assert_int_equal(cs_open(CS_ARCH_X86, CS_MODE_64, &handle), CS_ERR_OK);
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		for (unsigned bits = 0; bits < 256 * 16; bits++) {
			uint8_t code[16] = {};
			size_t length = strlen(starts[i]);

			/* Each opcode and extension, with a register and with memory. */
			memcpy(code, starts[i], length);
			code[length] = (uint8_t)(bits / 16);
			code[length + 1] = (uint8_t)((bits & 8 ? 0xc1 : 0x01) | bits % 8 << 3);
			check_flags_use(handle, code, sizeof(code), counts);
		}
	cs_close(&handle);
	for (size_t use = 0; use < ARRAY_SIZE(counts); use++)
		assert_true(counts[use] > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_way_through_each_shape_has_the_stack_that_the_shape_states),
		cmocka_unit_test(no_counter_changes_a_shape),
		cmocka_unit_test(x86_counts_with_one_increment),
		cmocka_unit_test(x86_hides_with_one_comparison_and_can_keep_the_flags),
		cmocka_unit_test(a64_counts_with_an_exclusive_pair),
		cmocka_unit_test(a64_hides_without_touching_the_flags),
		cmocka_unit_test(x86_flags_use_agrees_with_capstone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
