#include "views/text/report/report_hint.h"

#include <ctype.h>

#include "trace/call_cost.h"

#define FEWEST_CALLS 20000
#define MOST_NAMED 3
#define LONGEST_NAME 40

/* A function is hot with one call in this many, and tiny if its own time is mostly the tracer's. */
#define HOT_SHARE 200
#define TINY_SELF_NS 250

static void add_shell_word(struct bytes *text, const char *word)
{
	bool is_plain = true;

	for (const char *at = word; *at; at++)
		is_plain &= isalnum((unsigned char)*at) || strchr("_.:@+-", *at);
	text_add(text, is_plain ? "" : "'");
	for (const char *at = word; *at; at++) {
		if (*at == '\'')
			text_add(text, "'\\'");
		text_add_char(text, *at);
	}
	text_add(text, is_plain ? "" : "'");
}

static void add_option(struct bytes *text, const struct recording *recording,
		       const struct function *function)
{
	const char *module = path_base(recording_module_of(recording, function)->path);
	const char *program = path_base(catalog_fact(&recording->catalog, "exename") ?: module);
	bool is_elsewhere = strcmp(module, program) != 0;
	auto_free char *item = xasprintf("%s%s%s", function->name, is_elsewhere ? "@" : "",
					 is_elsewhere ? module : "");

	text_add(text, " -U ");
	add_shell_word(text, item);
}

void report_hint(struct output *output, const struct recording *recording,
		 const struct report_rows *rows)
{
	uint64_t calls = 0, tiny_calls = 0, named_calls = 0, named = 0;
	uint64_t tiny_ns =
		call_cost_stretch(TINY_SELF_NS, call_cost_ns(call_cost_of(&recording->catalog)));
	auto_vec struct report_rows tiny = {};
	auto_vec struct bytes options = {};

	vec_for_each(row, rows)
		calls += report_row_value(row, REPORT_CALLS);
	if (calls < FEWEST_CALLS || catalog_has_marks(&recording->catalog))
		return;
	vec_for_each(row, rows) {
		if (report_row_value(row, REPORT_CALLS) >= calls / HOT_SHARE &&
		    report_row_value(row, REPORT_SELF_AVG) <= tiny_ns &&
		    !row->function->is_library_call)
			vec_push(&tiny, *row);
	}
	report_rows_sort(&tiny, &(struct sort_keys){ (unsigned[]){ REPORT_CALLS }, .count = 1 });
	vec_for_each(row, &tiny) {
		tiny_calls += report_row_value(row, REPORT_CALLS);
		if (named < MOST_NAMED && strlen(row->function->name) <= LONGEST_NAME &&
		    !function_has_own_title(row->function)) {
			named++;
			named_calls += report_row_value(row, REPORT_CALLS);
			add_option(&options, recording, row->function);
		}
	}
	if (tiny_calls < calls / 2)
		return;

	auto_free char *advice =
		named_calls >= calls / 2
			? xasprintf("to drop %.0f%% of the calls, which are tiny, record with%s",
				    100 * (double)named_calls / (double)calls,
				    text_string(&options))
			: xasprintf("%.0f%% of the calls are tiny; to count them without timing "
				    "them, record with --cull",
				    100 * (double)tiny_calls / (double)calls);

	if (named_calls >= calls / 2 ||
	    !strstr(catalog_fact(&recording->catalog, "cmdline") ?: "", "--cull"))
		output_notice(output, advice);
}
