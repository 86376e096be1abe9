#include "cmds/follow.h"

#include "analysis/analysis.h"
#include "analysis/walk_relay.h"
#include "cmds/record.h"
#include "views/text/replay/replay_tree.h"

/* An entry waits this long for an exit to share its line. */
#define PATIENCE_NS 50000000

struct follow {
	struct relay relay;
	struct relay_walk *walk;
	struct replay_printer printer;
	struct replay_tree *tree;
	uint64_t last_time;
};

static void begin_task(void *context, uint32_t task)
{
	struct follow *follow = context;

	follow->printer.columns.origin = follow->relay.recording.first_time;
	relay_walk_begin_task(follow->walk, task);
}

static void take(void *context, uint32_t task, const struct record *record)
{
	struct follow *follow = context;

	follow->last_time = record->time;
	relay_walk_take(follow->walk, task, record);
}

static void end_task(void *context, uint32_t task)
{
	struct follow *follow = context;

	replay_tree_pause(follow->tree);
	relay_walk_end_task(follow->walk, task);
}

static bool tick(void *context, uint64_t now)
{
	struct follow *follow = context;

	if (now > follow->last_time + PATIENCE_NS)
		replay_tree_pause(follow->tree);
	return output_flush(&follow->printer.output);
}

static struct error *check(const struct replay_options *args)
{
	const struct view_options *view = &args->view;
	const char *option = args->is_flat          ? "--flat"
			     : view->range.is_given ? "-r"
			     : view->tids.count     ? "--tid"
			     : view->shows_source   ? "--srcline"
						    : NULL;

	return option ? error_new("%s needs a finished recording: leave out --follow", option)
		      : NULL;
}

struct error *follow_run(struct record_args *record, const struct replay_options *replay,
			 struct invocation *invocation)
{
	static const struct relay_listener listener = { begin_task, take, end_task, tick, NULL };
	struct follow follow = {
		.relay = { &listener, &follow, replay->view.filter.style.demangle,
			   .wants_time_order = true, .wants_addresses = replay->fields },
		.printer = { replay, &follow.relay.recording, .last_thread = NO_TASK },
	};
	struct filter_rules *rules = NULL;
	bool is_html;
	struct error *err =
		check(replay) ?: replay_layout(replay, &is_html, &follow.printer.columns);

	err = err ?: filter_rules_new(&replay->view.filter, FILTER_REVIEW, &rules);
	if (err)
		return err;

	struct walk_options options = analysis_plain_walk(&replay->view);

	options.rules = rules;
	invocation->output.no_pager = true;
	output_open(&follow.printer.output, invocation->output, is_html);
	follow.printer.rules = filter_rules_table(rules);
	follow.tree = replay_tree_new(&follow.printer);
	follow.walk = relay_walk_new(&follow.relay, rules, &options, replay_tree_take, follow.tree);
	err = record_relay(record, invocation, &follow.relay);
	relay_walk_free(follow.walk);
	replay_tree_free(follow.tree);
	relay_free(&follow.relay);
	filter_rules_free(rules);
	return output_close(&follow.printer.output, err);
}
