/* html: one page with a flame graph and a report. page.html draws them from the data added here. */
#include <inttypes.h>

#include "analysis/statistics.h"
#include "utils/embed.h"
#include "views/export/profile.h"
#include "views/text/info/info_text.h"
#include "views/text/report/report_rows.h"

#define DATA_MARK "PROFILE_DATA"

/* A browser copes with this many. The narrowest paths beyond count for their callers. */
#define MOST_NODES 200000

EMBED_TEXT(html_page, "views/export/page.html");

/* Escapes `<`, which could end the script element. */
static void add_string(struct bytes *text, const char *raw)
{
	auto_free char *escaped = text_escaped(raw);
	auto_vec struct bytes json = {};

	text_add_json(&json, escaped);
	vec_for_each(letter, &json) {
		if (*letter == '<')
			text_add(text, "\\u003c");
		else
			vec_push(text, *letter);
	}
}

static void add_figures(struct bytes *text, const struct report_row *row)
{
	static const enum report_field fields[] = { REPORT_TOTAL, REPORT_SELF, REPORT_CALLS,
						    REPORT_TOTAL_AVG, REPORT_TOTAL_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (report_row_lacks(row, fields[i]))
			text_add(text, ",null");
		else
			text_printf(text, ",%" PRIu64, report_row_value(row, fields[i]));
	}
}

/* `rows` gets each namesake's place in the list, from 1. */
static void add_functions(struct export_job *job, uint32_t *rows)
{
	struct bytes *text = &job->output.text;
	struct statistics statistics;

	statistics_collect(job->recording, &job->walk, &(struct statistics_options){}, &statistics);
	text_add(text, "\"functions\":[[");
	add_string(text, export_program(job));
	text_add_char(text, ']');
	vec_for_each(row, &statistics) {
		const struct function *function = recording_function(job->recording, row->function);
		auto_free char *name = profile_name(job, row->function);

		rows[function->namesake] = (uint32_t)(row - statistics.items) + 1;
		text_add(text, ",\n[");
		add_string(text, name);
		add_figures(text, &(struct report_row){ function, .statistics = row });
		text_add_char(text, ']');
		output_flush_if_full(&job->output);
	}
	text_add(text, "],\n");
	statistics_free(&statistics);
}

/* The page goes to people who never see the notices of `dump`. */
static void add_what_is_missing(struct export_job *job, const struct walk_losses *losses)
{
	const struct recording *recording = job->recording;
	struct bytes *text = &job->output.text;

	text_add(text, "\"state\":");
	add_string(text, info_state(recording, losses));
	text_printf(text, ",\"lost\":%" PRIu64 ",\"gaps\":[", losses->lost_records);
	vec_for_each(gap, &recording->catalog.gaps) {
		text_add(text, gap == recording->catalog.gaps.items ? "" : ",");
		add_string(text, gap->text);
	}
	text_printf(text, "],\"leftOut\":%zu,\n", recording->catalog.left_out.count);
}

static uint64_t narrowest_kept(const struct call_tree *tree)
{
	for (uint64_t least = 0;; least = 2 * least + 1) {
		size_t count = 0;

		vec_for_each(node, tree)
			count += node->total >= least;
		if (count <= MOST_NODES || least > INT64_MAX)
			return least;
	}
}

/* Four numbers a node, depth first. */
static void add_nodes(struct export_job *job, const uint32_t *rows)
{
	struct bytes *text = &job->output.text;
	auto_vec struct call_tree tree = {};

	job->walk.losses = NULL;
	profile_tree(job, 0, &tree);

	uint64_t least = narrowest_kept(&tree);

	text_printf(text, "\"narrowest\":%" PRIu64 ",\"nodes\":[0,0,%" PRIu64 ",1", least,
		    tree.items[0].total);
	for (uint32_t id = tree.items[0].first_child; id != NO_NODE;) {
		const struct call_node *node = &tree.items[id];
		uint32_t row = rows[recording_function(job->recording, node->function)->namesake];

		if (node->total < least || !row) {
			id = call_tree_skip(&tree, 0, id);
			continue;
		}
		text_printf(text, ",\n%u,%u,%" PRIu64 ",%" PRIu64, row, node->depth, node->total,
			    node->calls);
		output_flush_if_full(&job->output);
		id = call_tree_next(&tree, 0, id);
	}
	text_add_char(text, ']');
}

struct error *export_html(struct export_job *job)
{
	const struct catalog *catalog = &job->recording->catalog;
	const char *mark = strstr(html_page, DATA_MARK);
	auto_free uint32_t *rows = xcalloc(catalog->functions.count, sizeof(*rows));
	struct bytes *text = &job->output.text;

	bytes_add(text, html_page, (size_t)(mark - html_page));
	text_add(text, "{\"command\":");
	add_string(text, catalog_fact(catalog, "cmdline") ?: "");
	text_add(text, ",\"date\":");
	add_string(text, catalog_fact(catalog, "record_date") ?: "");
	text_add(text, ",\n");
	add_functions(job, rows);
	add_what_is_missing(job, job->walk.losses);
	add_nodes(job, rows);
	text_add_char(text, '}');
	text_add(text, mark + strlen(DATA_MARK));
	return NULL;
}
