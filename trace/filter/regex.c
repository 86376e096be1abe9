#include "trace/filter/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdatomic.h>

#include "trace/filter/regex_syntax.h"
#include "utils/log.h"
#include "utils/mistake.h"
#include "utils/text.h"

#define MATCH_LIMIT 20000   /* backtracking steps, from one starting place */
#define WORKSPACE_SIZE 3000 /* ints for the one-pass matcher: about six for each state */

struct regex {
	char *text;
	pcre2_code *code;
	pcre2_code *one_pass_code; /* the same after .*, so that it is tried at one place only */
	pcre2_match_context *limits;
	/* Threads set these in regex_matches(). They guard no other memory, so any order will do.
	 */
	atomic_bool backtracks_too_much, has_warned;
};

static struct error *explain(const char *text, const struct perl_regex *perl, int failure,
			     size_t offset)
{
	char reason[128];

	if (failure == PCRE2_ERROR_PATTERN_TOO_LARGE)
		return error_at(text, text,
				"the pattern is too long, or has too many repetitions; several "
				"patterns can be joined with ;");

	/* Newer versions of PCRE2 point past the end of such a range, and older ones at it. */
	while (failure == PCRE2_ERROR_CLASS_RANGE_ORDER && offset && offset <= perl->text.count &&
	       perl->text.items[offset - 1] != '-')
		offset--;
	pcre2_get_error_message(failure, (PCRE2_UCHAR *)reason, sizeof(reason));
	return error_at(text,
			offset < perl->origins.count ? perl->origins.items[offset]
						     : text + strlen(text),
			"not a regular expression: %s", reason);
}

static struct error *compile(struct regex *regex, struct perl_regex *perl,
			     struct regex_options options)
{
	uint32_t flags = PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY |
			 (options.ignores_case ? PCRE2_CASELESS : 0) |
			 (options.is_utf8 ? PCRE2_UTF | PCRE2_UCP : 0);
	const char *plain = text_string(&perl->text);
	auto_free char *anywhere = xasprintf(".*(?:%s)", plain);
	size_t offset;
	int failure;

	regex->code = pcre2_compile((PCRE2_SPTR)plain, PCRE2_ZERO_TERMINATED, flags, &failure,
				    &offset, NULL);
	if (regex->code)
		regex->one_pass_code =
			pcre2_compile((PCRE2_SPTR)anywhere, PCRE2_ZERO_TERMINATED,
				      flags | PCRE2_ANCHORED, &failure, &offset, NULL);
	if (!regex->one_pass_code)
		return explain(regex->text, perl, failure, offset);

	/* Where executable memory is refused, this fails and PCRE2 interprets the pattern. */
	pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
	regex->limits = pcre2_match_context_create(NULL);
	if (regex->limits)
		pcre2_set_match_limit(regex->limits, MATCH_LIMIT);
	return NULL;
}

struct error *regex_compile(const char *text, struct regex_options options, struct regex **out)
{
	auto_cleanup(perl_regex_free) struct perl_regex perl;
	struct regex *regex = xcalloc(1, sizeof(*regex));

	regex->text = xstrdup(text);

	struct error *err = regex_to_perl(regex->text, &perl) ?: compile(regex, &perl, options);

	if (err)
		regex_free(regex);
	else
		*out = regex;
	return err;
}

void regex_free(struct regex *regex)
{
	if (!regex)
		return;
	pcre2_code_free(regex->code);
	pcre2_code_free(regex->one_pass_code);
	pcre2_match_context_free(regex->limits);
	free(regex->text);
	free(regex);
}

static bool is_answer(int result)
{
	bool is_bad_utf8 = result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21;

	return result >= 0 || result == PCRE2_ERROR_NOMATCH || is_bad_utf8;
}

static int match(struct regex *regex, PCRE2_SPTR text, size_t length, pcre2_match_data *data)
{
	int workspace[WORKSPACE_SIZE];

	if (!regex->backtracks_too_much) {
		int result = pcre2_match(regex->code, text, length, 0, 0, data, regex->limits);

		if (is_answer(result))
			return result;
		regex->backtracks_too_much = true;
	}
	return pcre2_dfa_match(regex->one_pass_code, text, length, 0, PCRE2_DFA_SHORTEST, data,
			       NULL, workspace, ARRAY_SIZE(workspace));
}

bool regex_matches(struct regex *regex, const char *text)
{
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	int result =
		data ? match(regex, (PCRE2_SPTR)text, strlen(text), data) : PCRE2_ERROR_NOMEMORY;

	pcre2_match_data_free(data);
	if (!is_answer(result) && !atomic_exchange(&regex->has_warned, true))
		log_notice("the pattern %s takes too much work on some names, such as %.60s, and "
			   "those count as no match; write it with fewer repetitions",
			   regex->text, text);
	return result >= 0;
}
