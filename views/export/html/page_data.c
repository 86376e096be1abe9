#include "views/export/html/page_data.h"

#include <inttypes.h>

#include "analysis/browse/paths.h"
#include "views/text/report/report_rows.h"

#define MOST_FUNCTIONS 10000
#define MOST_WITH_SLOWEST_CALLS 1000
#define MOST_VANISHED 1000

void page_add_string(struct page_data *page, const char *raw, size_t longest)
{
	auto_vec struct bytes escaped = {};
	auto_vec struct bytes json = {};

	text_add_escaped(&escaped, raw);
	text_cut(&escaped, longest);
	text_add_json(&json, text_string(&escaped));
	vec_for_each(letter, &json) {
		if (*letter == '<')
			text_add(page->text, "\\u003c");
		else
			vec_push(page->text, *letter);
	}
}

static void add_figure(struct page_data *page, const struct report_row *row,
		       enum report_field field)
{
	if (report_row_lacks(row, field))
		text_add(page->text, ",null");
	else
		text_printf(page->text, ",%" PRIu64, report_row_value(row, field));
}

static void add_figures(struct page_data *page, const struct report_row *row)
{
	static const enum report_field fields[] = { REPORT_TOTAL, REPORT_SELF, REPORT_CALLS,
						    REPORT_TOTAL_AVG, REPORT_TOTAL_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		add_figure(page, row, fields[i]);
}

/* The longest first. Returns how many are left out. */
static size_t choose_rows(const struct recording *recording, struct statistics *statistics,
			  size_t most, struct report_rows *out)
{
	report_rows_make(recording, statistics, out);
	report_rows_sort(
		out, &(struct sort_keys){ (unsigned[]){ REPORT_TOTAL, REPORT_CALLS }, .count = 2 });
	out->count = MIN(out->count, most);
	return statistics->count - out->count;
}

static void add_name(struct page_data *page, const struct function *function)
{
	auto_free char *name = xasprintf("%s%s", function_title(function), function_mark(function));

	page_add_string(page, name, PAGE_LONGEST_TEXT);
}

/* What the base has for each row. A function that no longer ran has a name in place of its row. */
static void add_base_rows(struct page_data *page)
{
	const struct analysis *base = page->job->base;
	auto_free uint32_t *partners = pairing_find_partners(base->recording, page->job->recording);
	auto_cleanup(statistics_free) struct statistics statistics;
	auto_vec struct report_rows rows = {};
	size_t vanished = 0;

	statistics_collect(base->recording, &base->walk, &(struct statistics_options){},
			   &statistics);
	choose_rows(base->recording, &statistics, SIZE_MAX, &rows);
	text_add(page->text, "\"baseRows\":[[0]");
	vec_for_each(row, &rows) {
		uint32_t partner = partners[row->statistics->function];
		uint32_t place = partner == NO_FUNCTION ? 0 : page->rows[partner];

		if (!place && (page->omits_functions || ++vanished > MOST_VANISHED))
			continue;
		text_add(page->text, ",\n[");
		if (place)
			text_add_decimal(page->text, place, 0);
		else
			add_name(page, row->function);
		add_figures(page, row);
		text_add_char(page->text, ']');
	}
	text_add(page->text, "],\n");
}

static void add_details(struct page_data *page, const struct report_row *row)
{
	const struct function_source *source = function_source(row->function);
	auto_free char *place =
		source->path ? xasprintf("%s:%u", source->short_path, source->line) : NULL;

	text_add(page->text, ",\n[");
	page_add_string(page, place ?: "", PAGE_LONGEST_TEXT);
	add_figure(page, row, REPORT_ON_CPU);
	text_printf(page->text, ",%d]",
		    recording_is_waiting(page->job->recording, row->statistics->function));
}

void page_add_functions(struct page_data *page, struct statistics *statistics)
{
	auto_vec struct report_rows rows = {};
	size_t omitted = choose_rows(page->job->recording, statistics, MOST_FUNCTIONS, &rows);

	page->omits_functions = omitted;
	text_printf(page->text, "\"omittedFunctions\":%zu,\"functions\":[[", omitted);
	page_add_string(page, export_program(page->job), PAGE_LONGEST_TEXT);
	text_add_char(page->text, ']');
	for (uint32_t i = 0; i < rows.count; i++) {
		page->rows[rows.items[i].function->namesake] = i + 1;
		page->has_slowest_calls[rows.items[i].function->namesake] =
			i < MOST_WITH_SLOWEST_CALLS;
		text_add(page->text, ",\n[");
		add_name(page, rows.items[i].function);
		add_figures(page, &rows.items[i]);
		text_add_char(page->text, ']');
		output_flush_if_full(&page->job->output);
	}
	text_add(page->text, "],\n\"details\":[[]");
	vec_for_each(row, &rows)
		add_details(page, row);
	text_add(page->text, "],\n");
	if (page->job->base)
		add_base_rows(page);
}

void page_add_rows(struct page_data *page, const struct walk_options *walk, size_t most)
{
	auto_cleanup(statistics_free) struct statistics statistics;
	auto_vec struct report_rows rows = {};
	const char *separator = "";

	statistics_collect(page->job->recording, walk, &(struct statistics_options){}, &statistics);
	text_printf(page->text, "\"omittedFunctions\":%zu,\"rows\":[",
		    choose_rows(page->job->recording, &statistics, most, &rows));
	vec_for_each(row, &rows) {
		if (!page->rows[row->function->namesake])
			continue;
		text_printf(page->text, "%s[%u", separator, page->rows[row->function->namesake]);
		add_figures(page, row);
		add_figure(page, row, REPORT_ON_CPU);
		text_add_char(page->text, ']');
		separator = ",\n";
	}
	text_add(page->text, "],\n");
}

static uint64_t narrowest_kept(const struct call_tree *tree, size_t most)
{
	for (uint64_t least = 0;; least = 2 * least + 1) {
		size_t count = 0;

		vec_for_each(node, tree)
			count += node->total >= least;
		if (count <= most || least > INT64_MAX)
			return least;
	}
}

/* A new array of the base's time for each node. */
static uint64_t *find_base_totals(const struct export_job *job, const struct call_tree *tree)
{
	uint64_t *totals = xcalloc(tree->count, sizeof(*totals));
	auto_vec struct diff_tree diff = {};

	profile_diff(job, tree, &diff);
	vec_for_each(node, &diff) {
		if (node->other_node != NO_NODE)
			totals[node->other_node] = node->sides[SIDE_BASE].total;
	}
	return totals;
}

/* Depth first, and the widest sibling first: row, depth, time, calls and perhaps the base's time.
 */
void page_add_nodes(struct page_data *page, const struct walk_options *walk, size_t most,
		    bool has_diff)
{
	auto_vec struct call_tree tree = {};

	call_tree_collect(page->job->recording, walk, &(struct call_tree_options){}, &tree);
	paths_sort(&tree, true);

	auto_free uint64_t *base_totals = has_diff ? find_base_totals(page->job, &tree) : NULL;
	uint64_t least = narrowest_kept(&tree, most);

	text_printf(page->text, "\"narrowest\":%" PRIu64 ",\"nodes\":[", least);
	for (uint32_t id = 0; id != NO_NODE;) {
		const struct call_node *node = &tree.items[id];
		uint32_t row = id ? page_row_of(page, node->function) : 0;

		if (id && (node->total < least || !row)) {
			id = call_tree_skip(&tree, 0, id);
			continue;
		}
		text_printf(page->text, "%s[%u,%u,%" PRIu64 ",%" PRIu64, id ? ",\n" : "", row,
			    node->depth, node->total, id ? node->calls : 1);
		if (base_totals)
			text_printf(page->text, ",%" PRIu64, base_totals[id]);
		text_add_char(page->text, ']');
		output_flush_if_full(&page->job->output);
		id = call_tree_next(&tree, 0, id);
	}
	text_add(page->text, "],\n");
}
