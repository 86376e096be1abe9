#include "recorder/control/steering.h"

#include "cmds/options/command_line.h"
#include "cmds/options/filter_options.h"
#include "recorder/attach/attach.h"
#include "recorder/events/drain.h"
#include "utils/text.h"

struct change {
	struct filter_options filter;
	struct option_uses selection;
};

static const struct option_spec change_options[] = {
	OPTION_GROUP(NULL, filter_option_table, struct change, filter),
	OPTION_GROUP(NULL, selection_option_table, struct change, selection),
	{},
};

static void add_items(struct filter_options *to, const struct filter_options *from)
{
	vec_for_each(item, &from->items)
		vec_push(&to->items, *item);
}

void steering_start(struct steering *steering, struct recorder *recorder)
{
	*steering = (struct steering){ recorder, .filter = recorder->filter };
	memset(&steering->filter.items, 0, sizeof(steering->filter.items));
	add_items(&steering->filter, &recorder->filter);
}

void steering_free(struct steering *steering)
{
	vec_free(&steering->filter.items);
	words_free(&steering->words);
}

static struct error *check(const struct steering *steering, const struct filter_options *change)
{
	struct filter_rules *rules;
	struct error *err = filter_rules_new(change, FILTER_RECORDING, &rules);

	if (err)
		return err;

	uint32_t actions = filter_rules_table(rules)->flags;

	filter_rules_free(rules);
	if (change->style.syntax != steering->filter.style.syntax)
		return error_new("its patterns are regular expressions; leave out --match");
	if (actions & (CAPTURING_ACTIONS | ACTION_RECOVER))
		return error_new("values and conditions can be asked for only at the start");
	if ((actions & ACTION_SNAPSHOT) && !steering->recorder->flight.ring)
		return error_new("a snapshot trigger needs a recording with --ring");
	return NULL;
}

static struct error *make_rules(struct steering *steering, const struct filter_options *change,
				struct filter_rules **out)
{
	struct filter_options *filter = &steering->filter;

	add_items(filter, change);
	filter->depth = change->depth ?: filter->depth;
	filter->size = change->size ?: filter->size;
	if (change->has_time_option)
		filter->time_ns = change->time_ns;
	return filter_rules_new(filter, FILTER_RECORDING, out);
}

static uint64_t time_of_change(struct traced_thread *thread)
{
	return thread->last_time = MAX(thread->last_time, thread->tracees->now);
}

/* Each thread leaves its open calls under the old rules, and resumes them under the new. */
static void replace_rules(struct steering *steering, struct filter_rules *rules)
{
	struct tracees *tracees = &steering->recorder->tracees;
	struct filter_rules *old = tracees->ledger->rules;

	ledger_adopt_rules(tracees->ledger, rules);
	vec_for_each(thread, &tracees->threads)
		feed_refilter(&(*thread)->feed, time_of_change(*thread));
	if (steering->recorder->first_rules)
		filter_rules_free(old);
	else
		steering->recorder->first_rules = old;
	if (filter_rules_table(rules)->flags & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH))
		tracees->keeps_order = true;
}

static struct error *change_filter(struct steering *steering, const struct filter_options *change,
				   struct bytes *notices)
{
	struct tracees *tracees = &steering->recorder->tracees;
	struct ledger *ledger = tracees->ledger;
	bool changes_rules =
		change->items.count || change->depth || change->has_time_option || change->size;
	struct filter_rules *rules;

	drain_all(tracees);
	if (changes_rules || (change->has_trace_option && !ledger->filters)) {
		struct error *err = make_rules(steering, change, &rules);

		if (err)
			return err;
		replace_rules(steering, rules);

		auto_free char *unmatched = filter_rules_take_unmatched(rules);

		text_add(notices, unmatched);
	}
	if (change->has_trace_option)
		filter_switch(ledger->switches, !change->starts_off, tracees->now + 1);
	return NULL;
}

static struct error *check_patches(const struct steering *steering, pid_t pid,
				   const struct option_uses *uses)
{
	struct selection trial;
	struct error *err = selection_parse(&trial, uses, steering->filter.style);
	bool is_traced = false;

	selection_free(&trial);
	vec_for_each(process, &steering->recorder->tracees.processes)
		is_traced |= (*process)->pid == (uint32_t)pid;
	vec_for_each(image, &steering->recorder->tracees.images)
		is_traced |= (*image)->host_pid == pid;
	return err || is_traced || !uses->count
		       ? err
		       : error_new("-P and -U need the id of a traced process");
}

static struct error *change_patches(struct steering *steering, pid_t pid,
				    const struct option_uses *uses)
{
	struct recorder *recorder = steering->recorder;

	if (!uses->count)
		return NULL;
	return selection_add(&recorder->selection, uses, steering->filter.style)
		       ?: attach_replan(recorder, pid);
}

/* Dormant hooks write no events, and so would never hear of a change. */
static struct error *wake(struct recorder *recorder, pid_t pid, const struct filter_options *change)
{
	if (!recorder->planner.is_dormant ||
	    !(change->items.count || (change->has_trace_option && !change->starts_off)))
		return NULL;
	recorder->planner.is_dormant = false;
	return attach_replan(recorder, pid);
}

static struct error *make_change(struct steering *steering, pid_t pid, const struct change *change,
				 struct bytes *notices)
{
	struct error *err = check(steering, &change->filter);

	err = err ?: check_patches(steering, pid, &change->selection);
	err = err ?: wake(steering->recorder, pid, &change->filter);
	err = err ?: change_patches(steering, pid, &change->selection);
	return err ?: change_filter(steering, &change->filter, notices);
}

struct error *steering_apply(struct steering *steering, pid_t pid, struct cursor options,
			     struct bytes *notices)
{
	struct recorder *recorder = steering->recorder;
	struct change change = { .filter.style = steering->filter.style };
	auto_cleanup(words_free) struct words words = {};
	auto_vec struct bytes summary = {};

	while (cursor_left(&options) && !options.failed) {
		vec_push(&words, xstrdup(cursor_string(&options)));
		text_printf(&summary, " %s", vec_last(&words));
	}

	struct error *err = command_line_read_options(&words, change_options, &change)
				    ?: make_change(steering, pid, &change, notices);

	vec_free(&change.filter.items);
	vec_free(&change.selection);
	if (err)
		return err;
	vec_for_each(word, &words)
		vec_push(&steering->words, take_pointer(*word));
	ledger_gap(&recorder->ledger, 0, "the selection changed at %.6f:%s",
		   (double)recorder->tracees.now / NS_PER_SECOND, text_string(&summary));
	return NULL;
}
