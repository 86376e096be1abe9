#include "views/text/causes/report_wakeups.h"

#include "views/text/causes/wait_text.h"

/* The waits of one function that the same waker has ended. */
struct wakeup_row {
	struct duration_sum sum;
	struct ended_wait longest;
};

struct wakeup_rows {
	VEC(struct wakeup_row) rows;
	struct map ids; /* from 1 */
};

static void count_wait(void *context, const struct ended_wait *wait)
{
	struct wakeup_rows *all = context;
	const uint32_t parts[] = { wait->site.function,
				   wait->site.place,
				   wait->waker.site.function,
				   wait->waker.site.place,
				   wait->lock,
				   wait->waker.kind,
				   wait->waker.kind == WAKER_UNTRACED ? wait->waker.tid : 0 };
	uint64_t *id = map_insert(&all->ids, hash_bytes(parts, sizeof(parts)));

	if (!*id) {
		vec_push(&all->rows, { .longest = *wait });
		*id = all->rows.count;
	}

	struct wakeup_row *row = &all->rows.items[*id - 1];

	if (wait->end - wait->start > row->sum.longest)
		row->longest = *wait;
	duration_sum_add(&row->sum, wait->end - wait->start);
}

static int compare_rows(const void *left, const void *right)
{
	const struct wakeup_row *one = left, *other = right;

	return COMPARE(other->sum.total, one->sum.total)
		       ?: COMPARE(one->longest.start, other->longest.start);
}

static void add_row(struct table *table, struct wait_naming *naming, const struct wakeup_row *row)
{
	const struct cell cells[] = { { .number = row->sum.total },
				      { .number = row->sum.longest },
				      { .number = row->sum.count } };
	auto_vec struct bytes name = {}, tail = {};

	site_text(&name, naming, row->longest.site);
	text_add(&name, " <- ");
	waker_text(&name, naming, &row->longest);
	if (row->longest.lock != NO_LOCK) {
		text_add(&name, ", by ");
		lock_text(&name, naming, row->longest.lock);
	}
	if (table->format == TABLE_JSON) {
		text_add(&tail, ", \"longest\": ");
		wait_json(&tail, naming, &row->longest);
	}
	table->row_tail = text_string(&tail);
	table_add_row(table, cells, text_string(&name), NULL);
	table->row_tail = NULL;
}

struct error *report_wakeups_need_events(const struct recording *recording)
{
	if (catalog_fact(&recording->catalog, LOCKS_FACT) ||
	    catalog_fact(&recording->catalog, WAKEUPS_FACT))
		return NULL;
	return error_new("the recording does not say who woke a thread; record with --locks or, "
			 "as root, --wakeups");
}

struct error *report_wakeups_print(struct output *output, enum table_format format,
				   const struct recording *recording,
				   const struct walk_options *options, enum demangle_style style)
{
	struct error *err = report_wakeups_need_events(recording);

	if (err)
		return err;

	auto_cleanup(wait_findings_free) struct wait_findings findings;
	struct wait_naming naming = { recording, &findings, .style = style };
	struct wakeup_rows all = {};
	struct table table = { output,
			       format,
			       { { "waited", "Waited", CELL_DURATION, 10 },
				 { "wait-max", "Wait max", CELL_DURATION, 10 },
				 { "waits", "Waits", CELL_COUNT, 8 } },
			       .column_count = 3,
			       .name_heading = "Waiter <- waker",
			       .json_key = "wakeups" };

	waits_follow(recording, options, (struct wait_search){ count_wait, .context = &all },
		     &findings);
	vec_sort(&all.rows, compare_rows);
	table_begin(&table);
	vec_for_each(row, &all.rows)
		add_row(&table, &naming, row);
	table_end(&table);
	map_free(&naming.globals);
	map_free(&all.ids);
	vec_free(&all.rows);
	return NULL;
}
