/* The runtimes' tables agree with each other, and glibc's with the libc that runs this test. */
#include <dlfcn.h>

#include "patch/runtimes/runtimes.h"
#include "patch/runtimes/signatures.h"
#include "patch/tap_table.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

static size_t rows_with(const char *name)
{
	size_t count = 0;

	runtimes_for_each(runtime)
		for (const struct runtime_prototype *row = runtime->prototypes; row && row->names;
		     row++)
			count += text_has_word(row->names, name);
	return count;
}

static void expect_one_row_and_known_places(const struct runtime_prototype *row)
{
	auto_free char *names = xstrdup(row->names);

	for (char *rest = names, *name; (name = strsep(&rest, " "));) {
		struct signature signature;

		assert_int_equal(rows_with(name), 1);
		assert_true(runtimes_find_signature(name, &signature));
		vec_for_each(parameter, &signature.parameters)
			assert_int_equal(parameter->place.count, 1);
		signature_free(&signature);
	}
}

TEST(each_function_with_a_prototype_has_one_row_and_known_places)
{
	runtimes_for_each(runtime)
		for (const struct runtime_prototype *row = runtime->prototypes; row && row->names;
		     row++)
			expect_one_row_and_known_places(row);
}

TEST(no_call_is_hidden_by_an_earlier_row)
{
	runtimes_for_each(runtime)
		for (const struct runtime_call *call = runtime->calls; call && call->name; call++) {
			const struct runtime *owner = NULL;

			assert_ptr_equal(runtimes_find_call(call->name, &owner).name, call->name);
			assert_ptr_equal(owner, runtime);
		}
	assert_true(import_is_plumbing("_ITM_registerTMCloneTable"));
	assert_false(import_is_plumbing("mcount_of_the_program"));
}

static struct module_file *open_module(struct module_files *files, const char *path)
{
	struct module_file *module;

	assert_null(module_files_open(files, path, path, false, &module));
	return module;
}

static struct module_file *open_libc(struct module_files *files)
{
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc));
	return open_module(files, libc.dli_fname);
}

TEST(only_libcs_own_setjmp_is_known_to_return_at_once)
{
	auto_cleanup(module_files_free) struct module_files files = {};
	struct plan_patch patch = {};

	tap_table_give_true_end("_setjmp", open_module(&files, "/proc/self/exe"), &patch);
	assert_int_equal(patch.tap, TAP_NONE);
	tap_table_give_true_end("_setjmp", open_libc(&files), &patch);
	assert_int_equal(patch.tap, TAP_RETURNS_ZERO);
}

TEST(libc_has_taps_and_a_jump_buffer)
{
	auto_cleanup(module_files_free) struct module_files files = {};
	struct module_file *libc = open_libc(&files);
	auto_vec struct tap_sites sites = {};
	uint64_t kinds = 0;

	tap_table_find(libc, false, false, &sites);
	vec_for_each(site, &sites) {
		kinds |= 1ULL << site->tap;
		assert_int_equal(site->has_true_end, site->tap == TAP_VFORK);
	}
	assert_true(kinds >> TAP_LONGJMP & kinds >> TAP_FORK & kinds >> TAP_VFORK & 1);
	assert_false(kinds >> TAP_EXIT & 1);
	assert_int_not_equal(tap_table_jump_buffer(libc).sp_word, 0);
	assert_int_equal(tap_table_jump_buffer(open_module(&files, "/proc/self/exe")).sp_word, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_function_with_a_prototype_has_one_row_and_known_places),
		cmocka_unit_test(no_call_is_hidden_by_an_earlier_row),
		cmocka_unit_test(only_libcs_own_setjmp_is_known_to_return_at_once),
		cmocka_unit_test(libc_has_taps_and_a_jump_buffer),
	};

	return cmocka_run_group_tests_name("runtimes", tests, NULL, NULL);
}
