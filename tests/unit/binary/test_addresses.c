/* Ranges, and the names of addresses in the kernel and in a process. */
#include "binary/elf/ranges.h"
#include "binary/elf/unwind_rules.h"
#include "binary/process/address_space.h"
#include "binary/process/kernel_symbols.h"

#include "tests/unit/support/test.h"

TEST(ranges_agree_with_a_value_kept_for_each_address)
{
	auto_vec struct ranges ranges = {};
	uint64_t expected[64] = {};

	srandom(1);
	for (uint64_t value = 1; value < 3000; value++) {
		uint64_t start = (uint64_t)random() % 48, end = start + (uint64_t)random() % 16;
		bool removes = random() % 3 == 0;

		if (removes)
			ranges_remove(&ranges, start, end);
		else
			ranges_put(&ranges, (struct range){ start, end, .value = value });
		for (uint64_t address = start; address < end; address++)
			expected[address] = removes ? 0 : value;
		for (uint64_t address = 0; address < ARRAY_SIZE(expected); address++) {
			const struct range *found = ranges_find(&ranges, address);

			assert_int_equal(found ? found->value : 0, expected[address]);
		}
	}
}

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _stext\n"
			       "ffffffff81000000 t startup_64\n"
			       "ffffffff81000100 t __bpf_prog_run32\n"
			       "ffffffff81000300 T schedule\n"
			       "ffffffff81000400 T _etext\n"
			       "ffffffff82000000 D jiffies\n"
			       "ffffffffc0002000 t ext4_last\t[ext4]\n"
			       "ffffffffc0001000 t ext4_first\t[ext4]\n"
			       "ffffffffc0700040 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n";
static const char modules[] = "ext4 16384 1 mbcache,jbd2, Live 0xffffffffc0001000\n";

static const char *name_at(const struct kernel_symbols *symbols, uint64_t address)
{
	return kernel_symbols_find(symbols, address).symbol ?: "none";
}

TEST(kernel_symbols_end_at_the_next_one_or_with_their_module)
{
	struct kernel_symbols *symbols = kernel_symbols_parse(kallsyms, modules);

	assert_string_equal(name_at(symbols, 0xffffffff810000ff), "startup_64");
	assert_string_equal(name_at(symbols, 0xffffffff810003ff), "schedule");
	assert_string_equal(name_at(symbols, 0xffffffff81000400), "none");
	assert_string_equal(name_at(symbols, 0xffffffff82000000), "none");
	assert_string_equal(name_at(symbols, 0xffffffffc0004fff), "ext4_last");
	assert_string_equal(name_at(symbols, 0xffffffffc0005000), "none");
	assert_string_equal(kernel_symbols_find(symbols, 0xffffffffc0001008).module,
			    "[kernel:ext4]");
	assert_string_equal(name_at(symbols, 0xffffffffc0700050),
			    "bpf_prog_6deef7357e7b4530_filter");
	assert_string_equal(name_at(symbols, 0xffffffffffffff80), "none");
	assert_string_equal(name_at(symbols, 0x10), "none");
	kernel_symbols_free(symbols);
}

TEST(hidden_kernel_addresses_give_no_table)
{
	assert_null(kernel_symbols_parse("0000000000000000 T schedule\n", ""));
}

TEST(a_program_that_ends_takes_only_its_own_symbol_away)
{
	struct kernel_symbols *symbols = kernel_symbols_parse(kallsyms, modules);

	/* An interpreted program: no length, and the interpreter's address. */
	kernel_symbols_add(symbols, 0xffffffff81000100, 0, "bpf_prog_1", "bpf");
	kernel_symbols_remove(symbols, 0xffffffff81000100, "bpf_prog_1");
	assert_string_equal(name_at(symbols, 0xffffffff81000100), "__bpf_prog_run32");
	assert_string_equal(name_at(symbols, 0xffffffff81000300), "schedule");

	kernel_symbols_add(symbols, 0xffffffffc0700100, 0x20, "bpf_prog_2", "bpf");
	assert_string_equal(name_at(symbols, 0xffffffffc070011f), "bpf_prog_2");
	kernel_symbols_remove(symbols, 0xffffffffc0700040, "bpf_prog_6deef7357e7b4530_filter");
	assert_string_equal(name_at(symbols, 0xffffffffc0700050), "none");
	assert_string_equal(name_at(symbols, 0xffffffffc070011f), "bpf_prog_2");
	kernel_symbols_remove(symbols, 0xffffffffc0700100, "bpf_prog_2");
	assert_string_equal(name_at(symbols, 0xffffffffc070011f), "none");
	kernel_symbols_free(symbols);
}

TEST(mapping_over_part_of_a_file_ends_that_part_in_that_process_only)
{
	struct code_files *files = code_files_new(NULL);
	struct address_space *parent = address_space_new(files, (uint32_t)getpid());
	uint64_t start = (uint64_t)kernel_symbols_parse;

	assert_null(address_space_read(parent));

	struct address_space *child = address_space_fork(parent, (uint32_t)getpid());

	address_space_map(child, &(struct mapped_range){ start + 4, start + 8, .path = "//anon",
							 .is_executable = true });
	assert_string_equal(address_space_find(child, start + 3).symbol, "kernel_symbols_parse");
	assert_null(address_space_find(child, start + 4).symbol);
	assert_string_equal(address_space_find(child, start + 8).symbol, "kernel_symbols_parse");
	assert_string_equal(address_space_find(parent, start + 4).symbol, "kernel_symbols_parse");
	address_space_free(child);
	address_space_free(parent);
	code_files_free(files);
}

__asm__(".pushsection .text; vast_register: .cfi_startproc; .cfi_offset 20000000, -16; nop; nop;"
	".cfi_endproc; .popsection");
extern const char vast_register[] __attribute__((visibility("hidden")));

static bool read_nothing(void *context, uint64_t address, size_t size, uint64_t *out)
{
	(void)context, (void)address, (void)size, (void)out;
	return false;
}

static enum unwind_outcome step_at(struct address_space *space, const void *code)
{
	uint64_t bias;
	struct code_file *file = address_space_file(space, (uint64_t)code, &bias);

	return unwind_rules_step(code_file_unwind_rules(file), (uint64_t)code - bias,
				 &(struct unwind_state){ .read = read_nothing });
}

TEST(a_rule_for_a_register_that_cannot_exist_is_not_followed)
{
	struct code_files *files = code_files_new(NULL);
	struct address_space *space = address_space_new(files, (uint32_t)getpid());

	assert_null(address_space_read(space));
	assert_int_equal(step_at(space, vast_register), UNWIND_NO_RULE);
	assert_int_not_equal(step_at(space, read_nothing), UNWIND_NO_RULE);
	address_space_free(space);
	code_files_free(files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_agree_with_a_value_kept_for_each_address),
		cmocka_unit_test(kernel_symbols_end_at_the_next_one_or_with_their_module),
		cmocka_unit_test(a_rule_for_a_register_that_cannot_exist_is_not_followed),
		cmocka_unit_test(hidden_kernel_addresses_give_no_table),
		cmocka_unit_test(a_program_that_ends_takes_only_its_own_symbol_away),
		cmocka_unit_test(mapping_over_part_of_a_file_ends_that_part_in_that_process_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
