/* html: one page that needs no other file. It is page.html with its style, script and data. */
#include <inttypes.h>

#include "analysis/coverage.h"
#include "analysis/groups.h"
#include "utils/embed.h"
#include "views/export/html/page_threads.h"
#include "views/text/info/info_text.h"

/* A browser copes with this many. The narrowest paths beyond count for their callers. */
#define MOST_NODES 100000
#define MOST_LINES 1000
#define MOST_GAPS 100
#define LONGEST_SENTENCE 2000

EMBED_TEXT(html_page, "views/export/html/page.html");
EMBED_TEXT(html_style, "views/export/html/page.css");
EMBED_TEXT(html_script, "views/export/html/page.js");

static void add_member(struct page_data *page, const char *key, const char *text)
{
	text_printf(page->text, "\"%s\":", key);
	page_add_string(page, text ?: "", LONGEST_SENTENCE);
	text_add(page->text, ",\n");
}

/* The page goes to people who never see the notices of `dump`. */
static void add_what_is_missing(struct page_data *page, const struct statistics *statistics)
{
	const struct export_job *job = page->job;
	const struct catalog *catalog = &job->recording->catalog;
	const struct walk_losses *losses = &job->analysis->losses;
	auto_free char *coverage = coverage_of_statistics(job->analysis, statistics);
	auto_free char *cost = analysis_describe_cost(job->analysis, losses->removed_ns);

	add_member(page, "state", info_state(job->recording, losses));
	add_member(page, "coverage", coverage);
	add_member(page, "pairing", job->pairing_notice);
	text_printf(page->text, "\"removed\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"gaps\":[",
		    cost ? losses->removed_ns : 0, losses->lost_records);
	for (size_t i = 0; i < MIN(catalog->gaps.count, MOST_GAPS); i++) {
		text_add(page->text, i ? "," : "");
		page_add_string(page, catalog->gaps.items[i].text, LONGEST_SENTENCE);
	}
	text_printf(page->text, "],\"leftOut\":%zu,\n", catalog->left_out.count);
}

/* Each is a name, the row of its function, and its self and total time. */
static void add_sampled_lines(struct page_data *page)
{
	const struct export_job *job = page->job;
	auto_cleanup(groups_free) struct groups lines = {};

	if (job->walk.of_samples)
		groups_collect(job->recording, &job->walk, BY_LINE, &lines);
	text_add(page->text, "\"lines\":[");
	for (size_t i = 0; i < MIN(lines.count, MOST_LINES); i++) {
		text_add(page->text, i ? ",\n[" : "[");
		page_add_string(page, lines.items[i].name, PAGE_LONGEST_TEXT);
		text_printf(page->text, ",%u,%" PRIu64 ",%" PRIu64 "]",
			    page_row_of(page, lines.items[i].function), lines.items[i].self,
			    lines.items[i].total);
	}
	text_add(page->text, "],\n");
}

static void add_data(struct export_job *job)
{
	const struct catalog *catalog = &job->recording->catalog;
	auto_free uint32_t *rows = xcalloc(catalog->functions.count, sizeof(*rows));
	auto_free bool *has_slowest = xcalloc(catalog->functions.count, sizeof(*has_slowest));
	struct page_data page = { job, &job->output.text, rows, .has_slowest_calls = has_slowest };
	auto_cleanup(statistics_free) struct statistics statistics;

	statistics_collect(job->recording, &job->walk, &(struct statistics_options){}, &statistics);
	job->walk.losses = NULL;
	text_add_char(page.text, '{');
	add_member(&page, "command", job->no_args ? NULL : catalog_fact(catalog, "cmdline"));
	add_member(&page, "date", catalog_fact(catalog, "record_date"));
	add_member(&page, "base", job->base ? path_base(job->base->recording->directory) : NULL);
	add_what_is_missing(&page, &statistics);
	page_add_functions(&page, &statistics);
	page_add_nodes(&page, &job->walk, MOST_NODES, job->base);
	page_add_threads(&page);
	add_sampled_lines(&page);
	text_printf(page.text, "\"ofSamples\":%d,\"isFiltered\":%d,\"hasIdleThreads\":%d}",
		    job->walk.of_samples, walk_is_filtered(&job->walk),
		    statistics_have_idle_threads(job->recording, &statistics));
}

/* Copies the page up to a mark, and returns what follows that. */
static const char *copy_until(struct bytes *text, const char *rest, const char *mark)
{
	const char *found = strstr(rest, mark);

	bytes_add(text, rest, (size_t)(found - rest));
	return found + strlen(mark);
}

struct error *export_html(struct export_job *job)
{
	struct bytes *text = &job->output.text;
	const char *rest = copy_until(text, html_page, "PAGE_STYLE");

	text_add(text, html_style);
	rest = copy_until(text, rest, "PAGE_DATA");
	add_data(job);
	rest = copy_until(text, rest, "PAGE_SCRIPT");
	text_add(text, html_script);
	text_add(text, rest);
	return NULL;
}
