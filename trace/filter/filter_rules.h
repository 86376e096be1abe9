/*
 * filter_rules: what the user selected, resolved once for each function into its actions.
 *
 * trace/filter/filter.h applies them to records. The recorder also reads them to learn what must be
 * captured inside the program. Reading is safe in threads; adding is not.
 */
#pragma once

#include "binary/elf/absence.h"
#include "trace/event.h"
#include "trace/filter/spec.h"
#include "trace/record.h"

struct filter_item {
	char option; /* F, N, C, H, L or T */
	const char *text;
};

/* Zero selects everything. */
struct filter_options {
	VEC(struct filter_item) items; /* in the order given */
	unsigned depth;
	uint64_t time_ns;
	bool has_no_view;     /* set by record: nothing will carry out -H and the like */
	bool has_time_option; /* -t was given, if only as 0 */
	uint64_t size;
	bool no_library_calls;
	bool only_kernel;
	bool hides_outer_kernel; /* its calls outside any of the program's */
	bool starts_off, has_trace_option;
	struct pattern_style style;
};

/* Whether any of them picks among traced calls. */
static inline bool filter_options_select(const struct filter_options *options)
{
	return options->items.count || options->depth || options->time_ns || options->size;
}

enum filter_stage {
	FILTER_RECORDING, /* ignores hide, which is for analysis */
	FILTER_ANALYSIS,  /* ignores finish and snapshot */
	FILTER_REVIEW,    /* of what was just recorded with these options: hide, color, backtrace */
};

struct function_facts {
	const char *name; /* as shown: demangled in the options' style */
	const char *module_path;
	const char *source_file; /* or NULL. Needed only if filter_rules_need_source() */
	uint64_t size;           /* 0 if unknown, which no size filter drops */
	bool is_library_call;
	char *const *aliases; /* other names, likewise */
	size_t alias_count;
	const char *title; /* as in a report, or NULL */
};

struct filter_rules;

struct error *filter_rules_new(const struct filter_options *options, enum filter_stage stage,
			       struct filter_rules **out);
void filter_rules_free(struct filter_rules *rules);

/* Whether every record passes unchanged, so that the caller may bypass the filter. */
bool filter_rules_keep_all(const struct filter_rules *rules);
bool filter_rules_need_source(const struct filter_rules *rules);

/* The parsed -F -N -C -H -T items, for items_merge_specs(). */
const struct items *filter_rules_items(const struct filter_rules *rules);

/* Each id must be added before a record that uses it is filtered. Ids should be dense. */
void filter_rules_add_function(struct filter_rules *rules, uint32_t id,
			       const struct function_facts *facts);
void filter_rules_add_event(struct filter_rules *rules, uint32_t id, const char *name);

/* What the items ask for a function. This also counts as a match for the notices below. */
struct actions filter_rules_resolve(struct filter_rules *rules, const struct function_facts *facts);

/*
 * Gives a notice, with near names, for each item that matched none of the functions added or
 * resolved so far. In analysis such an item is then dropped.
 */
void filter_rules_report_unmatched(struct filter_rules *rules);

/* The same, but returns the notices, a line each, for the caller to show and free. */
char *filter_rules_take_unmatched(struct filter_rules *rules) NEVER_NULL;

/* Whether one item of an option such as -F was dropped in that way. */
bool filter_rules_ignore(const struct filter_rules *rules, char option, const char *text);

/* The rest is for the filter. */

/* What -L says of a function's file. */
enum source_verdict {
	SOURCE_UNNAMED,
	SOURCE_SELECTED,
	SOURCE_HIDDEN,
};

struct function_rule {
	const struct actions *actions; /* never NULL */
	uint32_t flags;                /* a copy of the actions' */
	uint32_t size;                 /* UINT32_MAX if unknown */
	enum source_verdict source;
	bool is_unwanted_library_call, is_kernel;
};

struct filter_table {
	VEC(struct function_rule) functions;
	VEC(enum event_role) events;
	uint32_t flags; /* every action that some item has */
	uint32_t depth; /* UINT32_MAX without -D */
	uint64_t time_ns, size;
	bool selects_by_source;
	bool drops_switches; /* of context */
	bool drops_library_calls;
	bool only_kernel, hides_outer_kernel;
	bool starts_off;
};

const struct filter_table *filter_rules_table(const struct filter_rules *rules);

/* The rule of a function that no option names. */
extern const struct function_rule filter_plain_function;

static inline const struct function_rule *filter_rule_of(const struct filter_table *table,
							 uint32_t id)
{
	return id < table->functions.count ? &table->functions.items[id] : &filter_plain_function;
}

/* Whether -H, -L or --kernel-only hides the function, wherever it is called. */
static inline bool filter_hides_function(const struct filter_table *table,
					 const struct function_rule *rule)
{
	return (rule->flags & ACTION_HIDE) || rule->source == SOURCE_HIDDEN ||
	       (rule->source == SOURCE_UNNAMED && table->selects_by_source) ||
	       (table->only_kernel && !rule->is_kernel);
}

static inline enum event_role filter_role_of(const struct filter_table *table, uint32_t id)
{
	return id < table->events.count ? table->events.items[id] : EVENT_IN_CALL;
}

static inline bool filter_is_counts(const struct filter_table *table, const struct record *record)
{
	return record->kind == RECORD_EVENT && filter_role_of(table, record->id) == EVENT_COUNTS;
}

/* For the reports of what has not matched. `source_advice` may be NULL; both must outlive those. */
void filter_rules_explain_with(struct filter_rules *rules, struct absence_explainer explainer,
			       const char *source_advice);
