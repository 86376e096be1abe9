#include "views/text/causes/report_locks.h"

#include <inttypes.h>

#include "views/text/causes/wait_text.h"

#define MOST_USERS_SHOWN 5 /* of each kind, as text */

/* Time for which no holder was seen gets a row from this share on. */
#define LEAST_UNCHARGED_SHARE 0.05

struct lock_report {
	struct table table;
	struct wait_naming naming;
	struct bytes name;
	bool has_many_processes;
};

/* A lock, and its users in the sorted findings. */
struct ranked_lock {
	const struct lock_row *row;
	const struct lock_user *holders, *waiters, *end;
};

static int compare_users(const void *left, const void *right)
{
	const struct lock_user *one = left, *other = right;

	return COMPARE(one->lock, other->lock) ?: COMPARE(one->waits, other->waits)
		       ?: COMPARE(other->charged, one->charged)
		       ?: COMPARE(other->times.total, one->times.total);
}

/* A thread that waits on a condition is mostly idle, so those come last. */
static int compare_locks(const void *left, const void *right)
{
	const struct lock_row *one = ((const struct ranked_lock *)left)->row;
	const struct lock_row *other = ((const struct ranked_lock *)right)->row;
	int one_rank = lock_has_holders(one->kind) ? 2 * !one->waits.total : 1;
	int other_rank = lock_has_holders(other->kind) ? 2 * !other->waits.total : 1;

	return COMPARE(one_rank, other_rank) ?: COMPARE(other->waits.total, one->waits.total)
		       ?: COMPARE(other->holds.total, one->holds.total) ?: COMPARE(one, other);
}

static void add_row(struct lock_report *report, const struct duration_sum *waits,
		    const struct duration_sum *holds)
{
	const struct cell cells[] = {
		{ .number = waits->total },
		{ .number = waits->longest },
		{ .number = waits->count, .is_blank = !waits->count },
		{ .number = holds->total },
		{ .number = holds->longest },
		{ .number = holds->count, .is_blank = !holds->count },
	};

	table_add_row(&report->table, cells, text_string(&report->name), NULL);
	report->name.count = 0;
}

static void add_users(struct lock_report *report, const struct lock_user *first,
		      const struct lock_user *end, const char *role)
{
	const struct duration_sum none = {};

	for (const struct lock_user *user = first; user < end; user++) {
		if (user - first == MOST_USERS_SHOWN && end - user > 1) {
			text_printf(&report->name, "  %s %zu other places", role,
				    (size_t)(end - user));
			return add_row(report, &none, &none);
		}
		text_printf(&report->name, "  %s ", role);
		site_text(&report->name, &report->naming, user->site);
		if (user->is_unfinished)
			text_add(&report->name, user->waits ? ", still waiting at the end"
							    : ", still held at the end");
		add_row(report,
			user->waits ? &user->times
				    : &(struct duration_sum){ .total = user->charged },
			user->waits ? &none : &user->times);
	}
}

static uint64_t uncharged_time(const struct ranked_lock *lock)
{
	uint64_t time = lock->row->waits.total;

	for (const struct lock_user *user = lock->holders; user < lock->waiters; user++)
		time -= MIN(user->charged, time);
	return time;
}

static uint32_t pid_of(const struct lock_report *report, const struct lock_row *row)
{
	return recording_task(report->naming.recording, row->task)->pid;
}

static void add_lock(struct lock_report *report, const struct ranked_lock *lock)
{
	const struct lock_row *row = lock->row;
	bool has_holders = lock_has_holders(row->kind);
	uint64_t uncharged = uncharged_time(lock);

	lock_text(&report->name, &report->naming,
		  (uint32_t)(row - report->naming.findings->locks.items));
	if (report->has_many_processes && !row->is_shared)
		text_printf(&report->name, ", in process %u", pid_of(report, row));
	add_row(report, &row->waits,
		has_holders ? &row->holds : &(struct duration_sum){ .count = row->signal_count });
	if (!row->waits.count)
		return;
	add_users(report, lock->holders, lock->waiters, has_holders ? "held by" : "signalled by");
	if ((double)uncharged >= LEAST_UNCHARGED_SHARE * (double)row->waits.total) {
		text_add(&report->name,
			 has_holders ? "  held by nobody in sight, as while a waiter wakes up"
				     : "  not signalled");
		add_row(report, &(struct duration_sum){ .total = uncharged },
			&(struct duration_sum){});
	}
	add_users(report, lock->waiters, lock->end, "waited for in");
}

static void add_json_sum(struct bytes *text, const struct duration_sum *sum, bool of_waits)
{
	text_printf(text,
		    of_waits ? ", \"waits\": %" PRIu64 ", \"waited_ns\": %" PRIu64
			       ", \"longest_wait_ns\": %" PRIu64
			     : ", \"holds\": %" PRIu64 ", \"held_ns\": %" PRIu64
			       ", \"longest_hold_ns\": %" PRIu64,
		    sum->count, sum->total, sum->longest);
}

static void add_json_users(struct lock_report *report, const char *key,
			   const struct lock_user *first, const struct lock_user *end)
{
	struct bytes *text = &report->table.output->text;

	text_printf(text, ",\n \"%s\": [", key);
	for (const struct lock_user *user = first; user < end; user++) {
		text_add(text, user == first ? "\n  {" : ",\n  {");
		site_json(text, &report->naming, user->site);
		if (!user->waits)
			text_printf(text, ", \"others_waited_ns\": %" PRIu64, user->charged);
		if (user->waits ||
		    lock_has_holders(report->naming.findings->locks.items[user->lock].kind))
			add_json_sum(text, &user->times, user->waits);
		else
			text_printf(text, ", \"wakeups\": %" PRIu64, user->times.count);
		text_add(text, user->is_unfinished ? ", \"unfinished\": true}" : "}");
	}
	text_add_char(text, ']');
}

static void add_json_lock(struct lock_report *report, const struct ranked_lock *lock)
{
	const struct lock_row *row = lock->row;
	struct bytes *text = &report->table.output->text;
	auto_free char *name = lock_global_name(&report->naming, row);

	text_printf(text, "%s\n{\"kind\": \"%s\", \"name\": ", report->table.row_count++ ? "," : "",
		    lock_kind_name(row->kind));
	if (name)
		text_add_json(text, name);
	else
		text_add(text, "null");
	if (row->is_shared)
		text_add(text, ", \"shared\": true");
	else
		text_printf(text, ", \"pid\": %u, \"address\": \"0x%" PRIx64 "\"",
			    pid_of(report, row), row->address);
	text_add(text, ", \"first_used_in\": {");
	site_json(text, &report->naming, row->first_site);
	text_add_char(text, '}');
	add_json_sum(text, &row->waits, true);
	if (lock_has_holders(row->kind))
		add_json_sum(text, &row->holds, false);
	else
		text_printf(text, ", \"signals\": %" PRIu64, row->signal_count);
	text_printf(text, ", \"uncharged_ns\": %" PRIu64, uncharged_time(lock));
	add_json_users(report, lock_has_holders(row->kind) ? "holders" : "signallers",
		       lock->holders, lock->waiters);
	add_json_users(report, "waiters", lock->waiters, lock->end);
	text_add_char(text, '}');
	output_flush_if_full(report->table.output);
}

static void print_locks(struct lock_report *report, struct wait_findings *findings)
{
	auto_vec VEC(struct ranked_lock) ranked = {};

	vec_reserve(&findings->users, 1);
	vec_sort(&findings->users, compare_users);

	const struct lock_user *user = findings->users.items, *end = user + findings->users.count;

	for (uint32_t id = 0; id < findings->locks.count; id++) {
		struct ranked_lock lock = { &findings->locks.items[id], user, user, user };

		for (; user < end && user->lock == id; lock.end = ++user)
			lock.waiters += !user->waits;
		if (lock.row->waits.count || lock.row->holds.count || lock.row->signal_count)
			vec_push(&ranked, lock);
		report->has_many_processes |=
			pid_of(report, lock.row) != pid_of(report, findings->locks.items);
	}
	vec_sort(&ranked, compare_locks);
	table_begin(&report->table);
	vec_for_each(lock, &ranked)
		(report->table.format == TABLE_JSON ? add_json_lock : add_lock)(report, lock);
	table_end(&report->table);
	if (!ranked.count && report->table.format <= TABLE_HTML)
		text_add(&report->table.output->text,
			 "No use of a lock matches. Only those of POSIX threads are seen.\n");
}

struct error *report_locks_print(struct output *output, enum table_format format,
				 const struct recording *recording,
				 const struct walk_options *options, enum demangle_style style)
{
	if (!catalog_fact(&recording->catalog, LOCKS_FACT))
		return error_new("the recording has no locks; `record --locks` records them");

	auto_cleanup(wait_findings_free) struct wait_findings findings;
	struct lock_report report = {
		{ output,
		  format,
		  { { "waited", "Waited", CELL_DURATION, 10 },
		    { "wait-max", "Wait max", CELL_DURATION, 10 },
		    { "waits", "Waits", CELL_COUNT, 8 },
		    { "held", "Held", CELL_DURATION, 10 },
		    { "hold-max", "Hold max", CELL_DURATION, 10 },
		    { "uses", "Uses", CELL_COUNT, 8 } },
		  .column_count = 6,
		  .name_heading = "Lock",
		  .json_key = "locks" },
		.naming = { recording, &findings, .style = style },
	};

	waits_follow(recording, options, (struct wait_search){}, &findings);
	print_locks(&report, &findings);
	map_free(&report.naming.globals);
	vec_free(&report.name);
	return NULL;
}
