#include "cmds/record/steering.h"

#include "cmds/command_line.h"
#include "cmds/filter_options.h"
#include "cmds/record/drain.h"
#include "utils/text.h"

/* The program takes these down itself, by a plan that was made when the function was patched. */
#define CAPTURING_ACTIONS                                                                          \
	(ACTION_CONDITION | ACTION_READ | ACTION_CALLSITE | ACTION_ARGUMENT | ACTION_RETVAL |      \
	 ACTION_AUTO_ARGS | ACTION_RECOVER)

static void add_items(struct filter_options *to, const struct filter_options *from)
{
	vec_for_each(item, &from->items)
		vec_push(&to->items, *item);
}

void steering_start(struct steering *steering, const struct filter_options *filter)
{
	steering->filter = *filter;
	memset(&steering->filter.items, 0, sizeof(filter->items));
	add_items(&steering->filter, filter);
}

void steering_free(struct steering *steering)
{
	vec_free(&steering->filter.items);
	words_free(&steering->words);
	filter_rules_free(take_pointer(steering->first_rules));
}

static struct error *parse(struct words *words, struct filter_options *out)
{
	static const struct command *const no_commands[] = { NULL };
	static const struct command command = { .name = "", .options = filter_option_table };
	static const struct grammar grammar = { no_commands, &command, filter_option_table };
	auto_cleanup(command_line_free) struct command_line line;

	vec_push(words, NULL);
	words->count--;
	return command_line_parse(&grammar, words->items, &line)
		       ?: command_line_apply(&line, filter_option_table, out);
}

static struct error *check(const struct steering *steering, const struct filter_options *change)
{
	struct filter_rules *rules;
	struct error *err = filter_rules_new(change, FILTER_RECORDING, &rules);

	if (err)
		return err;

	uint32_t actions = filter_rules_table(rules)->flags;

	filter_rules_free(rules);
	if (change->items.count && change->style.syntax != steering->filter.style.syntax)
		return error_new("its patterns are regular expressions; leave out --match");
	if (actions & CAPTURING_ACTIONS)
		return error_new("values and conditions can be asked for only at the start");
	if ((actions & ACTION_SNAPSHOT) && !steering->has_ring)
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
	if (change->time_order)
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
	struct tracees *tracees = steering->tracees;
	struct filter_rules *old = tracees->ledger->rules;

	ledger_adopt_rules(tracees->ledger, rules);
	vec_for_each(thread, &tracees->threads)
		feed_refilter(&(*thread)->feed, time_of_change(*thread));
	if (steering->first_rules)
		filter_rules_free(old);
	else
		steering->first_rules = old;
	if (filter_rules_table(rules)->flags & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH))
		tracees->keeps_order = true;
}

static struct error *make_change(struct steering *steering, const struct filter_options *change,
				 struct bytes *notices)
{
	struct ledger *ledger = steering->tracees->ledger;
	bool changes_rules =
		change->items.count || change->depth || change->time_order || change->size;
	struct filter_rules *rules;

	drain_all(steering->tracees);
	if (changes_rules || !ledger->filters) {
		struct error *err = make_rules(steering, change, &rules);

		if (err)
			return err;
		replace_rules(steering, rules);

		auto_free char *unmatched = filter_rules_take_unmatched(rules);

		text_add(notices, unmatched);
	}
	if (change->has_trace_option)
		filter_switch(ledger->switches, !change->starts_off, steering->tracees->now + 1);
	return NULL;
}

struct error *steering_apply(struct steering *steering, struct cursor options,
			     struct bytes *notices)
{
	struct filter_options change = { .style = steering->filter.style };
	auto_cleanup(words_free) struct words words = {};
	auto_vec struct bytes summary = {};

	while (cursor_left(&options) && !options.failed) {
		vec_push(&words, xstrdup(cursor_string(&options)));
		text_printf(&summary, " %s", vec_last(&words));
	}

	struct error *err = parse(&words, &change);

	err = err ?: check(steering, &change);
	err = err ?: make_change(steering, &change, notices);
	vec_free(&change.items);
	if (err)
		return err;
	vec_for_each(word, &words)
		vec_push(&steering->words, take_pointer(*word));
	ledger_gap(steering->tracees->ledger, 0, "the selection changed at %.6f:%s",
		   (double)steering->tracees->now / 1e9, text_string(&summary));
	return NULL;
}
