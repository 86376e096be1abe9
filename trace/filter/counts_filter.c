#include "trace/filter/counts_filter.h"

static bool hides_function(const struct filter_table *table, const struct function_rule *rule)
{
	uint64_t least_size = rule->flags & ACTION_SIZE ? rule->actions->size : table->size;

	return (rule->flags & ACTION_NOTRACE) || filter_hides_function(table, rule) ||
	       rule->is_unwanted_library_call || rule->size < least_size;
}

static bool needs_caller_or_time(const struct filter_table *table, const struct function_rule *rule)
{
	return table->depth != UINT32_MAX || table->time_ns ||
	       (table->flags & (ACTION_CALLER | ACTION_DEPTH | ACTION_TIME)) ||
	       (table->flags & ~rule->flags & ACTION_FILTER);
}

enum counts_verdict counts_filter_judge(const struct filter_rules *rules, uint32_t function)
{
	const struct filter_table *table = filter_rules_table(rules);
	const struct function_rule *rule = filter_rule_of(table, function);

	if (hides_function(table, rule))
		return COUNTS_HIDDEN;
	return needs_caller_or_time(table, rule) ? COUNTS_UNDECIDABLE : COUNTS_KEPT;
}

enum counts_verdict counts_filter_judge_strictly(const struct filter_rules *rules,
						 uint32_t function)
{
	const struct filter_table *table = filter_rules_table(rules);
	enum counts_verdict verdict = counts_filter_judge(rules, function);
	bool may_be_dropped =
		table->starts_off ||
		(table->flags & (ACTION_FILTER | ACTION_NOTRACE | ACTION_SIZE | ACTION_TRACE_OFF));

	return verdict == COUNTS_KEPT && may_be_dropped ? COUNTS_UNDECIDABLE : verdict;
}
