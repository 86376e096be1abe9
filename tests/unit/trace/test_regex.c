/* Regular expressions mean what they mean to the C library, and none of them hangs. */
#include <regex.h>

#include "trace/filter/regex.h"
#include "utils/log.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define PATTERNS 20000
#define TEXTS 30

static bool matches(const char *pattern, struct regex_options options, const char *text)
{
	struct regex *regex = NULL;

	assert_null(regex_compile(pattern, options, &regex));

	bool result = regex_matches(regex, text);

	regex_free(regex);
	return result;
}

static void expect_match(const char *pattern, const char *text, const char *other_text)
{
	assert_true(matches(pattern, (struct regex_options){}, text));
	assert_false(matches(pattern, (struct regex_options){}, other_text));
}

TEST(gnu_escapes_work)
{
	expect_match("\\<map\\>", "std::map<int>", "std::unordered_map<int>");
	expect_match("\\bget\\w+\\s", "a::getline const", "a::forgetful const");
	expect_match(".\\b\\b\\b\\b\\b\\b\\b", "ab", "::");
}

TEST(perl_syntax_has_its_posix_meaning)
{
	expect_match("^[\\w]$", "\\", "a");
	expect_match("^\\d$", "d", "1");
	expect_match("^ab+?$", "a", "b");
	expect_match("^a*+a$", "aa", "b");
	expect_match("^a{,2}$", "aa", "a{,2}");
	expect_match("^[:a:]$", ":", "b");
}

TEST(case_and_utf8_are_options)
{
	assert_true(matches("^GR..E$", (struct regex_options){ true, true }, "größe"));
	assert_true(matches("^Ö+?$", (struct regex_options){ true, true }, "öö"));
	assert_false(matches("^gr..e$", (struct regex_options){}, "größe"));
	assert_true(matches("^a.b$", (struct regex_options){},
			    "a\xff"
			    "b"));
}

static void keep_notice(void *notices, const char *message)
{
	text_printf(notices, "%s\n", message);
}

TEST(a_pattern_that_backtracks_without_end_still_gets_its_answer)
{
	expect_match("^(a|aa)+b|c$",
		     "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaac",
		     "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaacb");
}

TEST(a_pattern_past_every_limit_is_named_once)
{
	auto_vec struct bytes notices = {};
	auto_vec struct bytes name = {};
	struct regex *regex = NULL;

	text_repeat(&name, 'a', 2000);
	assert_null(regex_compile("(a{1,900}a{1,900})+[bc]", (struct regex_options){}, &regex));
	log_divert(keep_notice, &notices);
	assert_false(regex_matches(regex, text_string(&name)));
	assert_false(regex_matches(regex, text_string(&name)));
	log_divert(NULL, NULL);
	assert_true(regex_matches(regex, "aab"));
	assert_non_null(
		strstr(text_string(&notices), "(a{1,900}a{1,900})+[bc] takes too much work"));
	assert_string_equal(strchr(text_string(&notices), '\n'), "\n");
	regex_free(regex);
}

static char *random_text(unsigned *seed, const char *const *parts, size_t part_count, int most)
{
	struct bytes text = {};

	for (int left = rand_r(seed) % most; left >= 0; left--)
		text_add(&text, parts[(size_t)rand_r(seed) % part_count]);
	return text_string(&text);
}

static void compare_on_texts(unsigned *seed, const char *pattern, struct regex *ours,
			     const regex_t *theirs)
{
	static const char *const letters[] = { "a", "a", "b",  "b", "B", "1", "_", " ",
					       ":", "-", "\\", "]", "[", ")", "." };

	for (int i = 0; i < TEXTS; i++) {
		auto_free char *text = random_text(seed, letters, ARRAY_SIZE(letters), 5);

		if (regex_matches(ours, text) != !regexec(theirs, text, 0, NULL, 0))
			fail_msg("%s on '%s'", pattern, text);
	}
}

TEST(random_patterns_agree_with_the_c_library)
{
	static const char *const parts[] = {
		"a",    "b",   "a",   "b",   ".",   "*",         "+",     "?",     "{2}",   "{,1}",
		"{1,}", "(",   "(",   ")",   ")",   "|",         "^",     "$",     "[",     "[^",
		"]",    "]",   "-",   ":",   " ",   "[:alpha:]", "[.-.]", "[=a=]", "[a-b]", "\\",
		"\\w",  "\\W", "\\s", "\\<", "\\>", "\\b",       "\\."
	};
	unsigned seed = 1;

	for (int i = 0; i < PATTERNS; i++) {
		auto_free char *pattern = random_text(&seed, parts, ARRAY_SIZE(parts), 7);
		struct regex *ours = NULL;
		regex_t theirs;

		if (regcomp(&theirs, pattern, REG_EXTENDED | REG_NOSUB))
			continue;

		struct error *err = regex_compile(pattern, (struct regex_options){}, &ours);

		if (err)
			fail_msg("%s", err->message);
		compare_on_texts(&seed, pattern, ours, &theirs);
		regex_free(ours);
		regfree(&theirs);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gnu_escapes_work),
		cmocka_unit_test(perl_syntax_has_its_posix_meaning),
		cmocka_unit_test(case_and_utf8_are_options),
		cmocka_unit_test(a_pattern_that_backtracks_without_end_still_gets_its_answer),
		cmocka_unit_test(a_pattern_past_every_limit_is_named_once),
		cmocka_unit_test(random_patterns_agree_with_the_c_library),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
