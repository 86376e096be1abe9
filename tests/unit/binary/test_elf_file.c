/* Reading this very program and its libc, checked against the dynamic linker and libdw. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <link.h>

#include "binary/dwarf/signature.h"
#include "binary/dwarf/source_lines.h"
#include "binary/elf/frames.h"
#include "binary/elf/linkage.h"

#include "tests/unit/support/test.h"

#define SELF "/proc/self/exe"

static struct elf_file *open_file(const char *path)
{
	struct elf_file *file = NULL;

	assert_null(elf_file_open(path, &file));
	return file;
}

static const struct link_map *loaded(const char *name)
{
	struct link_map *map = NULL;

	assert_int_equal(dlinfo(dlopen(name, RTLD_NOW), RTLD_DI_LINKMAP, &map), 0);
	return map;
}

static struct bytes image_of(const struct elf_file *file)
{
	struct cursor image = elf_file_image(file);
	struct bytes copy = {};

	bytes_add(&copy, image.at, cursor_left(&image));
	return copy;
}

static struct elf_file *without_sections(const struct elf_file *file)
{
	struct bytes image = image_of(file);
	Elf64_Ehdr *header = (Elf64_Ehdr *)image.items;
	struct elf_file *bare = NULL;

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	assert_null(elf_file_open_image("bare", image.items, image.count, &bare));
	return bare;
}

static void expect_refusal(struct error *err, const char *cause)
{
	assert_non_null(err);
	if (!strstr(err->message, cause))
		fail_msg("\"%s\" does not say \"%s\"", err->message, cause);
	error_free(err);
}

static struct error *open_bytes(const void *data, size_t size)
{
	struct elf_file *file;

	return elf_file_open_image("image", memcpy(xmalloc(size + 1), data, size), size, &file);
}

TEST(a_refusal_names_its_cause)
{
	auto_elf_file struct elf_file *self = open_file(SELF);
	struct elf_file *file;

	expect_refusal(elf_file_open("/no/such/file", &file), "No such file");
	expect_refusal(elf_file_open("/", &file), "a directory");
	expect_refusal(elf_file_open("/dev/null", &file), "not a regular file");
	expect_refusal(open_bytes("", 0), "not an ELF file");
	expect_refusal(open_bytes("#!/bin/sh\n", 10), "a script");
	expect_refusal(open_bytes("\177ELF\1\1", 6), "32-bit");
	expect_refusal(open_bytes("\177ELF\2\2", 6), "big-endian");
	expect_refusal(open_bytes(elf_file_image(self).at, 5000), "cut short");
}

TEST(only_a_32_bit_file_has_that_error_code)
{
	struct elf_file *file;
	struct error *narrow = open_bytes("\177ELF\1\1", 6);
	struct error *script = elf_file_open_image("32-bit", xstrdup("#!"), 2, &file);

	assert_int_equal(narrow->code, ELF_FILE_IS_32_BIT);
	assert_int_not_equal(script->code, ELF_FILE_IS_32_BIT);
	error_free(narrow);
	error_free(script);
}

TEST(exports_are_where_the_dynamic_linker_finds_them)
{
	const struct link_map *libc = loaded("libc.so.6");
	auto_elf_file struct elf_file *file = open_file(libc->l_name);
	auto_elf_file struct elf_file *bare = without_sections(file);
	struct export found[4];

	assert_string_equal(elf_file_facts(bare)->soname, "libc.so.6");
	assert_int_equal(linkage_exports(bare, "qsort_r", found, 4), 1);
	assert_ptr_equal(libc->l_addr + found->address,
			 dlsym(dlopen("libc.so.6", RTLD_NOW), "qsort_r"));

	size_t versions = linkage_exports(file, "memcpy", found, 4);

	assert_int_equal(versions, strcmp(CALLTRAIL_CPU, "aarch64") ? 2 : 1);
	assert_true(found[0].is_ifunc && (versions == 1 || !found[1].is_ifunc));
	assert_int_equal(linkage_exports(file, "no_such_function", found, 4), 0);
	assert_int_equal(linkage_exports(file, "environ", found, 4), 0);
}

TEST(imports_name_the_slots_that_calls_go_through)
{
	auto_elf_file struct elf_file *self = open_file(SELF);
	auto_elf_file struct elf_file *bare = without_sections(self);
	auto_vec struct imports imports = {};
	const struct link_map *program = loaded(NULL);
	void *const *slot = NULL;

	linkage_imports(bare, &imports);
	vec_for_each(import, &imports)
		if (!strcmp(import->name, "dlinfo"))
			slot = (void *const *)(program->l_addr + import->slot);
	assert_ptr_equal(slot ? *slot : NULL, dlsym(RTLD_DEFAULT, "dlinfo"));
	assert_true(linkage_needs(bare, "dlinfo"));
	assert_false(linkage_needs(bare, "main"));
}

TEST(symbols_cover_their_bytes_and_no_others)
{
	auto_elf_file struct elf_file *self = open_file(SELF);
	uint64_t address = (uintptr_t)symbols_free - loaded(NULL)->l_addr;
	struct symbols symbols;

	symbols_load(self, NULL, &symbols);

	const struct symbol *found = symbols_find(&symbols, address);

	assert_string_equal(found->name, "symbols_free");
	assert_ptr_equal(symbols_find(&symbols, address + found->size - 1), found);
	assert_ptr_not_equal(symbols_find(&symbols, address + found->size), found);
	assert_null(symbols_find(&symbols, UINT64_MAX));
	symbols_free(&symbols);
}

static void expect_rule_of_libdw(Dwarf_CFI *cfi, uint64_t address, struct frame_rule rule)
{
	auto_free Dwarf_Frame *frame = NULL;
	Dwarf_Op *steps;
	size_t count;

	assert_int_equal(dwarf_cfi_addrframe(cfi, address, &frame), 0);
	assert_int_equal(dwarf_frame_cfa(frame, &steps, &count), 0);
	assert_int_equal(rule.known, count == 1 && steps->atom == DW_OP_bregx);
	if (rule.known) {
		assert_int_equal(rule.cfa_register, steps->number);
		assert_int_equal(rule.cfa_offset, steps->number2);
	}
}

TEST(frame_rules_agree_with_libdw_throughout_libc)
{
	auto_elf_file struct elf_file *file = open_file(loaded("libc.so.6")->l_name);
	auto_elf_file struct elf_file *bare = without_sections(file);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf_file_handle(file));
	struct frames *frames = frames_open(bare);
	size_t count;
	const struct frame_entry *entries = frames_all(frames, &count);

	assert_true(count > 1000);
	for (const struct frame_entry *entry = entries; entry < entries + count; entry++) {
		struct frame_walker walker;
		struct frame_entry found;

		frame_walker_start(&walker, entry);
		for (uint64_t address = entry->start; address < entry->end; address += 37)
			expect_rule_of_libdw(cfi, address, frame_walker_rule_at(&walker, address));
		assert_true(frames_find(frames, entry->end - 1, &found));
		assert_int_equal(found.start, entry->start);
	}
	frames_close(frames);
	dwarf_cfi_end(cfi);
}

static void count_pointer(void *count, uint64_t address __attribute__((unused)))
{
	++*(size_t *)count;
}

static size_t read_debug_information(struct elf_file *file, const struct symbols *symbols)
{
	struct signatures *signatures = signatures_open(file, symbols, NULL);
	struct source_lines *lines = source_lines_open(file, NULL);
	size_t found = 0;

	for (size_t i = 0; signatures && lines && i < symbols->count; i++) {
		struct signature signature;
		const char *path;
		unsigned line;

		found += signatures_find(signatures, symbols->items[i].address, &signature);
		found += source_lines_find(lines, symbols->items[i].address, &path, &line);
		signature_free(&signature);
	}
	source_lines_close(lines);
	signatures_close(signatures);
	return found;
}

/* Returns how much there was. */
static size_t read_everything(struct elf_file *file)
{
	auto_vec struct imports imports = {};
	struct frames *frames = frames_open(file);
	struct symbols symbols;
	struct export export;
	size_t found;
	const struct frame_entry *entries = frames_all(frames, &found);

	for (size_t i = 0; i < found; i++) {
		struct frame_walker walker;

		frame_walker_start(&walker, &entries[i]);
		frame_walker_rule_at(&walker, entries[i].end);
	}
	frames_close(frames);
	linkage_imports(file, &imports);
	linkage_visit_pointers(file, count_pointer, &found);
	symbols_load(file, NULL, &symbols);
	found += linkage_exports(file, "main", &export, 1) + read_debug_information(file, &symbols);
	symbols_free(&symbols);
	return found;
}

/* Each round damages one section, or the headers. */
TEST(a_damaged_file_is_refused_or_read_without_a_crash)
{
	auto_elf_file struct elf_file *self = open_file(SELF);
	const struct elf_facts *facts = elf_file_facts(self);
	size_t found = 0;

	srandom(1);
	for (size_t round = 0; round < 2 * facts->section_count; round++) {
		const struct elf_section *section = &facts->sections[round / 2];
		size_t start =
			section->data ? (size_t)(section->data - elf_file_image(self).at) : 0;
		size_t size = section->data && section->size ? section->size : 1024;
		auto_elf_file struct elf_file *file = NULL;
		struct bytes image = image_of(self);

		for (size_t i = 0; i < 4 + size / 500; i++)
			image.items[start + (size_t)random() % size] = (uint8_t)random();
		error_free(elf_file_open_image("damaged", image.items, image.count, &file));
		found += file ? read_everything(file) : 0;
	}
	assert_true(found > read_everything(self));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refusal_names_its_cause),
		cmocka_unit_test(only_a_32_bit_file_has_that_error_code),
		cmocka_unit_test(exports_are_where_the_dynamic_linker_finds_them),
		cmocka_unit_test(imports_name_the_slots_that_calls_go_through),
		cmocka_unit_test(symbols_cover_their_bytes_and_no_others),
		cmocka_unit_test(frame_rules_agree_with_libdw_throughout_libc),
		cmocka_unit_test(a_damaged_file_is_refused_or_read_without_a_crash),
	};

	unsetenv("DEBUGINFOD_URLS");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
