/*
 * page_data: writes the JSON from which page.js draws. Only this folder uses it.
 *
 * Every list has a limit, so the page's size has one too. Functions are named by their row.
 */
#pragma once

#include "analysis/statistics.h"
#include "views/export/profile.h"

#define PAGE_LONGEST_TEXT 200 /* bytes of a name or a path */

struct page_data {
	struct export_job *job;
	struct bytes *text;
	uint32_t *rows;          /* by namesake: its place among the functions from 1, or 0 */
	bool *has_slowest_calls; /* by namesake */
	bool omits_functions;
};

/* As a JSON string that cannot end the script element, cut after `longest` bytes. */
void page_add_string(struct page_data *page, const char *raw, size_t longest);

static inline uint32_t page_row_of(const struct page_data *page, uint32_t function)
{
	return page->rows[recording_function(page->job->recording, function)->namesake];
}

/* Each of these adds members to an object, with a comma after each. The first sets the rows. */
void page_add_functions(struct page_data *page, struct statistics *statistics);
void page_add_rows(struct page_data *page, const struct walk_options *walk, size_t most);
void page_add_nodes(struct page_data *page, const struct walk_options *walk, size_t most,
		    bool has_diff);
