#include "recorder/control/steering.h"

#include "recorder/attach/attach.h"
#include "recorder/control/change.h"
#include "recorder/events/drain.h"
#include "recorder/events/goroutines.h"
#include "recorder/events/rounds.h"
#include "recorder/hook_choice.h"
#include "utils/text.h"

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
	words_free(&steering->texts);
}

static bool changes_rules(const struct filter_options *change)
{
	return change->items.count || change->depth || change->has_time_option || change->size;
}

static struct error *check(const struct steering *steering, const struct filter_options *change)
{
	struct filter_rules *rules;
	struct error *err = filter_rules_new(change, FILTER_RECORDING, &rules);

	if (err)
		return err;

	uint32_t actions = filter_rules_table(rules)->flags;

	filter_rules_free(rules);
	if (steering->recorder->planner.modes.counting == COUNT_ALWAYS &&
	    (changes_rules(change) || change->has_trace_option))
		return error_new(
			"it runs with --count and no filter, so only -P and -U can change");
	if (change->style.syntax != steering->filter.style.syntax)
		return error_new("its patterns are regular expressions; leave out --match");
	if (actions & (CAPTURING_ACTIONS | ACTION_RECOVER))
		return error_new("values and conditions can be asked for only at the start");
	if ((actions & ACTION_SNAPSHOT) && !steering->recorder->config->ring.size)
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

/* Each thread leaves its open calls under the old rules, and resumes them under the new. */
static void replace_rules(struct recorder *recorder, struct filter_rules *rules)
{
	struct tracees *tracees = &recorder->tracees;
	struct pipeline *pipeline = &recorder->pipeline;
	struct filter_rules *old = pipeline->table.rules;

	hook_choice_end_filtering(recorder);
	counters_collect(tracees);
	vec_for_each(thread, &tracees->threads)
		drain_suspend(*thread);
	vec_for_each(process, &tracees->processes)
		goroutines_suspend(*process, tracees->now);
	function_table_replace_rules(&pipeline->table, rules);
	for (uint32_t id = 0; id < pipeline->catalog.event_names.count; id++)
		filter_rules_add_event(rules, id, pipeline->catalog.event_names.items[id]);
	pipeline->filters = true;
	recorder_follow_rules(recorder);
	vec_for_each(thread, &tracees->threads) {
		thread_output_restart_filter(&(*thread)->output);
		nesting_reopen_all(&(*thread)->nesting, FRAME_RESUMED, (*thread)->last_time);
	}
	vec_for_each(process, &tracees->processes)
		goroutines_reopen(*process);
	if (recorder->first_rules)
		filter_rules_free(old);
	else
		recorder->first_rules = old;
}

static struct error *change_filter(struct steering *steering, const struct filter_options *change,
				   struct bytes *notices)
{
	struct tracees *tracees = &steering->recorder->tracees;
	struct pipeline *pipeline = tracees->pipeline;
	struct filter_rules *rules;

	drain_all(tracees);
	if (changes_rules(change) || (change->has_trace_option && !pipeline->filters)) {
		struct error *err = make_rules(steering, change, &rules);

		if (err)
			return err;
		replace_rules(steering->recorder, rules);

		auto_free char *unmatched = filter_rules_take_unmatched(rules);

		text_add(notices, unmatched);
	}
	if (change->has_trace_option)
		filter_switch(pipeline->switches, !change->starts_off, tracees->now + 1);
	return NULL;
}

static struct error *check_patches(const struct steering *steering, pid_t pid,
				   const struct spec_list *uses)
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
				    const struct spec_list *uses)
{
	struct recorder *recorder = steering->recorder;

	if (!uses->count)
		return NULL;

	struct error *err = selection_add(&recorder->selection, uses, steering->filter.style);

	overhead_restore_named(recorder);
	return err ?: attach_replan(recorder, pid);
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
	err = err ?: change_filter(steering, &change->filter, notices);
	return !err && overhead_restore_named(steering->recorder)
		       ? attach_replan(steering->recorder, pid)
		       : err;
}

struct error *steering_apply(struct steering *steering, pid_t pid, struct cursor encoded,
			     struct bytes *notices)
{
	struct recorder *recorder = steering->recorder;
	auto_cleanup(change_free) struct change change;
	size_t size = cursor_left(&encoded);

	/* The selection and the filter keep pointers to the texts, even after a failure. */
	vec_push(&steering->texts, xmalloc(size + 1));
	cursor_copy(&encoded, vec_last(&steering->texts), size);
	if (!change_decode(cursor_over(vec_last(&steering->texts), size), &change))
		return error_new("the request makes no sense");

	auto_free char *description = change_describe(&change);

	change.filter.style.demangle = steering->filter.style.demangle;
	if (change.filter.style.syntax != PATTERN_GLOB)
		change.filter.style.syntax = steering->filter.style.syntax;

	struct error *err = make_change(steering, pid, &change, notices);

	if (!err)
		notices_gap(&recorder->notices, 0, "the selection changed at %.6f:%s",
			    (double)recorder->tracees.now / NS_PER_SECOND, description);
	return err;
}
