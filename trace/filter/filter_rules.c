#include "trace/filter/filter_rules.h"

#include "binary/elf/named_code.h"
#include "utils/log.h"
#include "utils/mistake.h"
#include "utils/suggest.h"
#include "utils/text.h"

#define VIEW_ACTIONS (ACTION_HIDE | ACTION_COLOR | ACTION_BACKTRACE)
#define MODE_ACTIONS (ACTION_FILTER | ACTION_NOTRACE)
#define DROPPING_ACTIONS                                                                           \
	(MODE_ACTIONS | ACTION_CALLER | ACTION_HIDE | ACTION_DEPTH | ACTION_TIME | ACTION_SIZE |   \
	 ACTION_TRACE_OFF | ACTION_FINISH)

/* What became of an item or a location. */
struct outcome {
	char option;
	bool is_settled; /* it matched, was reported, or is another stage's to report */
	bool is_dropped;
	struct suggestions near;
};

struct location {
	struct pattern pattern;
	bool hides;
	struct outcome outcome;
};

struct filter_rules {
	enum filter_stage stage;
	struct items items;
	VEC(struct outcome) outcomes; /* one for each item */
	VEC(struct location) locations;
	VEC(struct actions *) resolved; /* owns what the table points to */
	bool saw_source, names_foreign_actions;
	struct absence_explainer explainer;
	const char *source_advice;
	struct filter_table table;
};

static const struct actions no_actions;

const struct function_rule filter_plain_function = { .actions = &no_actions, .size = UINT32_MAX };

static uint32_t action_of_option(char option)
{
	switch (option) {
	case 'F':
		return ACTION_FILTER;
	case 'N':
		return ACTION_NOTRACE;
	case 'C':
		return ACTION_CALLER;
	case 'H':
		return ACTION_HIDE;
	default:
		return 0;
	}
}

static uint32_t actions_of_stage(enum filter_stage stage)
{
	if (stage == FILTER_RECORDING)
		return ACTION_ANY & ~VIEW_ACTIONS;
	if (stage == FILTER_ANALYSIS)
		return ACTION_ANY & ~(ACTION_FINISH | ACTION_SNAPSHOT);
	return VIEW_ACTIONS | ACTION_CLEAR;
}

/* An item that is undone in full must no longer make the others count as left out. */
static void clear_earlier_items(struct items *items, const struct item *clearing)
{
	for (struct item *item = items->items; item < clearing; item++) {
		if (!clearing->module && strcmp(item->pattern.text, clearing->pattern.text) == 0)
			item->actions.flags &= ~clearing->cleared;
	}
}

static struct error *adopt_item(struct filter_rules *rules, struct item *item, char option)
{
	uint32_t own = action_of_option(option);
	uint32_t *flags = &item->actions.flags;

	if (!own && !*flags) {
		auto_free char *hint = item_suggest_action(item);
		const char *at = strchrnul(item->text, '@');

		return error_at(item->text, at + (*at == '@'), "expected %s%s",
				*at ? "an action" : "@ and an action, such as @depth=2", hint);
	}
	if (*flags & ACTION_CLEAR) {
		item->cleared = own && item->cleared == ACTION_ANY ? own : item->cleared;
		clear_earlier_items(&rules->items, item);
	} else {
		*flags |= *flags & MODE_ACTIONS ? own & ~MODE_ACTIONS : own;
	}

	bool was_reported = rules->stage == FILTER_REVIEW && (*flags & ~VIEW_ACTIONS);

	if (rules->names_foreign_actions && (*flags & ~actions_of_stage(rules->stage)))
		log_notice("-%c %s: %s", option, item->text,
			   rules->stage == FILTER_RECORDING
				   ? "hiding, colours and backtraces are for replay, and are not "
				     "recorded"
				   : "finish and snapshot act only while recording");
	*flags &= actions_of_stage(rules->stage);
	vec_push(&rules->outcomes, (struct outcome){ .option = option,
						     .is_settled = was_reported || !*flags,
						     .near.wanted = item->pattern.text });
	return NULL;
}

static struct error *add_items(struct filter_rules *rules, const struct filter_item *given,
			       struct pattern_style style)
{
	size_t first = rules->items.count;
	struct error *err = items_parse(given->text, style, ACTION_ANY, &rules->items);

	for (size_t i = first; !err && i < rules->items.count; i++)
		err = adopt_item(rules, &rules->items.items[i], given->option);
	return err;
}

static struct error *add_locations(struct filter_rules *rules, const char *text,
				   struct pattern_style style)
{
	const char *at = text;

	style.demangle = DEMANGLE_NONE;
	do {
		auto_free char *path = xstrndup(at, strcspn(at, "@;"));
		struct location location = { .outcome.option = 'L' };

		if (!*path)
			return error_at(text, at, "expected the name of a source file or folder");
		at += strlen(path);
		location.hides = *at == '@';
		if (location.hides &&
		    (!text_starts_with(at, "@hide") || strcspn(at, ";") != strlen("@hide")))
			return error_at(text, at + 1, "expected hide");

		struct error *err = pattern_compile(path, style, &location.pattern);

		if (err)
			return err;
		location.outcome.near.wanted = location.pattern.text;
		vec_push(&rules->locations, location);
		at += strcspn(at, ";");
		at += strspn(at, ";");
	} while (*at);
	return NULL;
}

static void summarise(struct filter_rules *rules)
{
	struct filter_table *table = &rules->table;

	table->flags = 0;
	for (size_t i = 0; i < rules->items.count; i++) {
		if (!rules->outcomes.items[i].is_dropped)
			table->flags |= rules->items.items[i].actions.flags;
	}
	table->selects_by_source = false;
	table->drops_switches = table->flags & ACTION_CALLER;
	vec_for_each(location, &rules->locations) {
		table->selects_by_source |= !location->outcome.is_dropped && !location->hides;
		table->drops_switches |= !location->outcome.is_dropped;
	}
}

struct error *filter_rules_new(const struct filter_options *options, enum filter_stage stage,
			       struct filter_rules **out)
{
	struct filter_rules *rules = xcalloc(1, sizeof(*rules));

	rules->stage = stage;
	rules->names_foreign_actions =
		stage == FILTER_ANALYSIS || (stage == FILTER_RECORDING && options->has_no_view);
	rules->table.depth = UINT32_MAX;
	vec_for_each(given, &options->items) {
		struct error *err = NULL;

		if (given->option != 'L')
			err = add_items(rules, given, options->style);
		else if (stage != FILTER_REVIEW)
			err = add_locations(rules, given->text, options->style);
		if (err) {
			filter_rules_free(rules);
			return error_wrap(err, "-%c", given->option);
		}
	}
	rules->table.only_kernel = options->only_kernel;
	rules->table.hides_outer_kernel = options->hides_outer_kernel;
	if (stage != FILTER_REVIEW) {
		rules->table.drops_library_calls = options->no_library_calls;
		rules->table.depth = options->depth ?: UINT32_MAX;
		rules->table.time_ns = options->time_ns;
		rules->table.size = options->size;
		rules->table.starts_off = options->starts_off;
	}
	summarise(rules);
	*out = rules;
	return NULL;
}

void filter_rules_free(struct filter_rules *rules)
{
	if (!rules)
		return;
	vec_for_each(outcome, &rules->outcomes)
		free(suggestions_finish(&outcome->near));
	vec_for_each(location, &rules->locations) {
		free(suggestions_finish(&location->outcome.near));
		pattern_free(&location->pattern);
	}
	vec_for_each(actions, &rules->resolved)
		free(*actions);
	items_free(&rules->items);
	vec_free(&rules->outcomes);
	vec_free(&rules->locations);
	vec_free(&rules->resolved);
	vec_free(&rules->table.functions);
	vec_free(&rules->table.events);
	free(rules);
}

bool filter_rules_keep_all(const struct filter_rules *rules)
{
	const struct filter_table *table = &rules->table;

	return !(table->flags & DROPPING_ACTIONS) && table->depth == UINT32_MAX &&
	       !table->time_ns && !table->size && !table->starts_off && !table->drops_switches &&
	       !table->drops_library_calls && !table->only_kernel && !table->hides_outer_kernel;
}

bool filter_rules_need_source(const struct filter_rules *rules)
{
	return rules->locations.count > 0;
}

const struct items *filter_rules_items(const struct filter_rules *rules)
{
	return &rules->items;
}

const struct filter_table *filter_rules_table(const struct filter_rules *rules)
{
	return &rules->table;
}

/* Of two actions that contradict each other, the later stands. */
static void merge_actions(struct actions *into, const struct actions *from)
{
	uint32_t flags = from->flags & ~ACTION_CLEAR;

	if ((flags & MODE_ACTIONS) && (into->flags & MODE_ACTIONS))
		into->flags &= ~(MODE_ACTIONS | ACTION_CONDITION);
	if (flags & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		into->flags &= ~(ACTION_TRACE_ON | ACTION_TRACE_OFF);
	into->flags |= flags;
	if (flags & ACTION_DEPTH)
		into->depth = from->depth;
	if (flags & ACTION_TIME)
		into->time_ns = from->time_ns;
	if (flags & ACTION_SNAPSHOT)
		into->snapshot_ns = from->snapshot_ns;
	if (flags & ACTION_SIZE)
		into->size = from->size;
	if (flags & ACTION_READ)
		into->reads |= from->reads;
	if (flags & ACTION_COLOR)
		into->color = from->color;
	if (flags & ACTION_CONDITION)
		into->condition = from->condition;
}

static bool names_function(const struct item *item, const struct function_facts *facts)
{
	bool matches = item_matches(item, facts->name, facts->module_path, facts->is_library_call);

	for (size_t i = 0; !matches && i < facts->alias_count; i++)
		matches = item->pattern.syntax == PATTERN_EXACT &&
			  item_matches(item, facts->aliases[i], facts->module_path, false);
	return matches || (facts->title && !strcmp(facts->title, item->text));
}

struct actions filter_rules_resolve(struct filter_rules *rules, const struct function_facts *facts)
{
	struct actions actions = {};

	for (size_t i = 0; i < rules->items.count; i++) {
		const struct item *item = &rules->items.items[i];
		struct outcome *outcome = &rules->outcomes.items[i];

		if (outcome->is_dropped)
			continue;
		if (!names_function(item, facts)) {
			if (!outcome->is_settled && strcmp(facts->name, item->pattern.text) != 0)
				suggestions_offer(&outcome->near, facts->name);
			continue;
		}
		outcome->is_settled = true;
		actions.flags &= ~item->cleared;
		actions.reads = actions.flags & ACTION_READ ? actions.reads : 0;

		struct actions own = item_actions_for(item, facts->name);

		merge_actions(&actions, &own);
	}
	return actions;
}

/* Whether `part` is a run of whole components of `path`. */
static bool path_has(const char *path, const char *part)
{
	size_t length = strlen(part);

	for (const char *at = strstr(path, part); at; at = strstr(at + 1, part)) {
		if ((at == path || at[-1] == '/') &&
		    (!at[length] || at[length] == '/' || at[length - 1] == '/'))
			return true;
	}
	return false;
}

static bool location_matches(const struct pattern *pattern, const char *path)
{
	if (path_has(path, pattern->text) || pattern_matches(pattern, path))
		return true;
	/* The user need not know where the program was built. */
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		if (pattern_matches(pattern, slash + 1))
			return true;
	}
	return false;
}

static enum source_verdict judge_source(struct filter_rules *rules, const char *path)
{
	enum source_verdict verdict = SOURCE_UNNAMED;

	if (!path)
		return verdict;
	rules->saw_source = true;
	vec_for_each(location, &rules->locations) {
		if (location->outcome.is_dropped)
			continue;
		if (location_matches(&location->pattern, path)) {
			location->outcome.is_settled = true;
			verdict = location->hides ? SOURCE_HIDDEN : SOURCE_SELECTED;
		} else if (!location->outcome.is_settled) {
			suggestions_offer(&location->outcome.near, path_base(path));
		}
	}
	return verdict;
}

void filter_rules_add_function(struct filter_rules *rules, uint32_t id,
			       const struct function_facts *facts)
{
	struct actions actions = filter_rules_resolve(rules, facts);
	struct function_rule rule = {
		.actions = &no_actions,
		.flags = actions.flags,
		.size = facts->size && facts->size < UINT32_MAX ? (uint32_t)facts->size
								: UINT32_MAX,
		.source = judge_source(rules, facts->source_file),
		.is_unwanted_library_call =
			facts->is_library_call && rules->table.drops_library_calls,
		.is_kernel = module_is_kernel(facts->module_path),
	};

	if (actions.flags) {
		struct actions *copy = xmalloc(sizeof(*copy));

		*copy = actions;
		vec_push(&rules->resolved, copy);
		rule.actions = copy;
	}
	while (rules->table.functions.count <= id)
		vec_push(&rules->table.functions, filter_plain_function);
	rules->table.functions.items[id] = rule;
}

void filter_rules_add_event(struct filter_rules *rules, uint32_t id, const char *name)
{
	if (rules->table.events.count <= id)
		vec_resize(&rules->table.events, (size_t)id + 1);
	rules->table.events.items[id] = event_role_of(name);
	/* A view's filter chooses among waits, as among calls. */
	if (rules->table.events.items[id] == EVENT_SYNC && rules->stage != FILTER_RECORDING)
		rules->table.events.items[id] = EVENT_IN_CALL;
}

static void report_outcome(struct filter_rules *rules, struct outcome *outcome, const char *text,
			   const char *other_hint, struct bytes *report)
{
	if (outcome->is_settled)
		return;

	auto_free char *hint = suggestions_finish(&outcome->near);

	outcome->is_settled = true;
	outcome->is_dropped = rules->stage != FILTER_RECORDING;
	text_printf(report, "-%c %s matches no %s%s%s\n", outcome->option, text,
		    outcome->option == 'L' ? "source file" : "function",
		    outcome->is_dropped ? " and is ignored" : "", *other_hint ? other_hint : hint);
}

void filter_rules_explain_with(struct filter_rules *rules, struct absence_explainer explainer,
			       const char *source_advice)
{
	rules->explainer = explainer;
	rules->source_advice = source_advice;
}

char *filter_rules_take_unmatched(struct filter_rules *rules)
{
	auto_free char *source_hint =
		rules->saw_source ? xstrdup("")
				  : xasprintf("; no source lines are known (%s)",
					      rules->source_advice ?: DEBUG_INFO_ADVICE);
	struct bytes report = {};

	for (size_t i = 0; i < rules->items.count; i++) {
		const struct item *item = &rules->items.items[i];
		auto_free char *hint = item_suggest_action(item);
		auto_free char *cause =
			rules->outcomes.items[i].is_settled || item->module
				? NULL
				: absence_explain(rules->explainer, item->pattern.text);

		report_outcome(rules, &rules->outcomes.items[i], item->text, cause ?: hint,
			       &report);
	}
	vec_for_each(location, &rules->locations)
		report_outcome(rules, &location->outcome, location->pattern.text, source_hint,
			       &report);
	summarise(rules);
	return text_string(&report);
}

void filter_rules_report_unmatched(struct filter_rules *rules)
{
	auto_free char *report = filter_rules_take_unmatched(rules);

	for (char *rest = report; rest && *rest;)
		log_notice("%s", strsep(&rest, "\n"));
}

bool filter_rules_ignore(const struct filter_rules *rules, char option, const char *text)
{
	for (size_t i = 0; i < rules->items.count; i++) {
		const struct outcome *outcome = &rules->outcomes.items[i];

		if (outcome->is_dropped && outcome->option == option &&
		    !strcmp(rules->items.items[i].text, text))
			return true;
	}
	vec_for_each(location, &rules->locations) {
		const char *path = location->pattern.text;

		if (location->outcome.is_dropped && option == 'L' &&
		    strlen(path) == strcspn(text, "@") && text_starts_with(text, path))
			return true;
	}
	return false;
}
