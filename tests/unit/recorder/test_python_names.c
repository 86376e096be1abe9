/* What the recorder makes of the names and files that a Python reports. */
#include "recorder/python/program_files.h"
#include "recorder/python/source_scopes.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

static void expect_scopes(const char *source, unsigned line, const char *name, const char *expected)
{
	auto_vec struct bytes text = {};

	source_scopes_add(source, line, name, &text);
	assert_string_equal(text_string(&text), expected);
}

TEST(scopes_follow_indentation_outside_strings_and_brackets)
{
	const char *source = "class A(\n"
			     "B):\n"
			     "    '''\n"
			     "def no(): \\''' '''\n"
			     "# comment\n"
			     "    @wrap\n"
			     "    async def run(self):\n"
			     "        def inner(): return lambda: 1\n"
			     "def last(): pass";

	expect_scopes(source, 1, "A", "");
	expect_scopes(source, 6, "run", "A.");
	expect_scopes(source, 8, "inner", "A.run.<locals>.");
	expect_scopes(source, 8, "<lambda>", "A.run.<locals>.inner.<locals>.");
	expect_scopes(source, 9, "last", "");
	expect_scopes("x = '\\", 3, "f", "");
}

TEST(the_program_is_under_the_script_but_not_in_a_library_there)
{
	static const char start[] =
		"/home/a/.py/lib/encodings/__init__.py\0\0python\0-X\0m\0run.py";
	struct program_files files = {};

	program_files_note_start(&files, cursor_over(start, sizeof(start)), "/elsewhere", false);
	assert_true(program_files_hold(&files, "__main__", "/home/a/run.py"));
	assert_true(program_files_hold(&files, "pkg.x", "/home/a/pkg/x.py"));
	assert_false(program_files_hold(&files, "json", "/home/a/.py/lib/json/__init__.py"));
	assert_false(program_files_hold(&files, "y", "/home/a/env/site-packages/y.py"));
	assert_false(program_files_hold(&files, "z", "/home/ab/z.py"));
	assert_false(program_files_hold(&files, "z", "/elsewhere/z.py"));
	program_files_free(&files);

	auto_free char *path = python_full_path("./../lib//x.py", "/home/a");

	assert_string_equal(path, "/home/lib/x.py");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scopes_follow_indentation_outside_strings_and_brackets),
		cmocka_unit_test(the_program_is_under_the_script_but_not_in_a_library_there),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
