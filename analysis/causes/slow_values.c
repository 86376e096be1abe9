#include "analysis/causes/slow_values.h"

#include <math.h>

#include "trace/value.h"
#include "utils/text.h"

/* The share of the slow calls' extra time that matches, less the share of typical calls that do. */
#define LEAST_SCORE 0.6
#define MOST_CHANCE 0.01
#define MOST_VARIABLES 64

/* One call's value. */
struct observation {
	char *text;
	double number; /* NAN if it has no order */
	double weight; /* its share of its group */
	enum call_group group;
};

struct variable {
	char *name;
	VEC(struct observation) observations;
	size_t counts[GROUP_COUNT];
};

struct variables {
	struct variable *items;
	size_t count, capacity;
};

/* A run of observations. */
struct match {
	size_t counts[GROUP_COUNT];
	double score;
	const char *text;
	enum value_relation relation;
};

static double number_of(const struct value *value)
{
	long double real;

	if (value->type == VALUE_GUESSED)
		return llabs(value_number(value) / 2) <= INT32_MAX ? (double)value_number(value)
								   : NAN;
	if (value->type == VALUE_SIGNED || value->type == VALUE_DIFFERENCE)
		return (double)value_signed(value);
	if (value->type == VALUE_UNSIGNED || value->type == VALUE_DECIMAL)
		return (double)value_unsigned(value);
	return value->type == VALUE_FLOAT && value_float(value, &real) ? (double)real : NAN;
}

static void observe(struct variables *variables, const char *name, const struct value *value,
		    struct observation observation)
{
	struct bytes text = {};
	size_t at = 0;

	while (at < variables->count && strcmp(variables->items[at].name, name) != 0)
		at++;
	if (at == MOST_VARIABLES || value->type == VALUE_UNKNOWN)
		return;
	if (at == variables->count)
		vec_push(variables, { .name = xstrdup(name) });
	value_format(&text, value);
	observation.text = text_string(&text);
	observation.number = number_of(value);
	vec_push(&variables->items[at].observations, observation);
	variables->items[at].counts[observation.group]++;
}

static void observe_all(struct variables *variables, const struct bytes *payload, bool is_result,
			struct observation observation)
{
	struct cursor values = cursor_over(payload->items, payload->count);
	struct value value, member;

	for (unsigned number = 1; value_next(&values, &value); number += !value.is_hidden) {
		if (value.is_hidden)
			continue;

		auto_free char *name = value.name  ? text_escaped(value.name)
				       : is_result ? xstrdup("retval")
						   : xasprintf("arg%u", value.argument ?: number);
		struct cursor members = cursor_over(value.data, value.data_size);

		if (value.type != VALUE_STRUCT)
			observe(variables, name, &value, observation);
		while (value.type == VALUE_STRUCT && value_next(&members, &member)) {
			auto_free char *part = text_escaped(member.name ?: "?");
			auto_free char *whole = xasprintf("%s.%s", name, part);

			observe(variables, whole, &member, observation);
		}
	}
}

static int compare_observations(const void *left, const void *right)
{
	const struct observation *one = left, *other = right;

	return COMPARE(!isnan(other->number), !isnan(one->number))
		       ?: COMPARE(one->number, other->number) ?: strcmp(one->text, other->text);
}

/* That so many slow calls would match, if they were like the typical ones. */
static double chance_of(const struct variable *variable, const struct match *match, size_t distinct)
{
	double matching = (double)match->counts[GROUP_SLOW],
	       slow = (double)variable->counts[GROUP_SLOW];
	double typical = (double)variable->counts[GROUP_TYPICAL];
	double each = ((double)match->counts[GROUP_TYPICAL] + 1) / (typical + 1);

	/* Where most calls have a value of their own, the first slow call's is no surprise. */
	double first =
		match->relation == RELATION_EQUAL ? MAX((double)distinct / typical, each) : each;

	return exp(lgamma(slow + 1) - lgamma(matching + 1) - lgamma(slow - matching + 1) +
		   log(first) + (matching - 1) * log(each));
}

static void add_to_match(struct match *match, const struct observation *observation)
{
	match->counts[observation->group]++;
	match->score +=
		observation->group == GROUP_SLOW ? observation->weight : -observation->weight;
	match->text = observation->text;
}

/* A later one must be clearly better, so the simplest and the tightest statement stands. */
static void consider(const struct variable *variable, const struct match *match, size_t distinct,
		     struct match *best)
{
	if (match->score >= MAX(LEAST_SCORE, best->score + 0.02) &&
	    chance_of(variable, match, distinct) <= MOST_CHANCE)
		*best = *match;
}

static void try_relation(const struct variable *variable, enum value_relation relation,
			 size_t distinct, struct match *best)
{
	const struct observation *all = variable->observations.items;
	size_t count = variable->observations.count;
	struct match match = { .relation = relation };

	for (size_t i = 0; i < count; i++) {
		const struct observation *at =
			&all[relation == RELATION_AT_LEAST ? count - 1 - i : i];

		if (relation != RELATION_EQUAL && isnan(at->number))
			continue;
		add_to_match(&match, at);
		if (i + 1 < count &&
		    !strcmp(at->text, at[relation == RELATION_AT_LEAST ? -1 : 1].text))
			continue;
		consider(variable, &match, distinct, best);
		if (relation == RELATION_EQUAL)
			match = (struct match){};
	}
}

/* Also counts the distinct values of the typical calls. */
static const char *find_typical(const struct variable *variable, size_t *distinct)
{
	const char *previous = NULL, *commonest = "", *median = NULL;
	size_t seen = 0, run = 0, longest = 0;

	vec_for_each(each, &variable->observations) {
		if (each->group != GROUP_TYPICAL)
			continue;
		run = previous && !strcmp(previous, each->text) ? run + 1 : 1;
		*distinct += run == 1;
		previous = each->text;
		commonest = run > longest ? each->text : commonest;
		longest = MAX(longest, run);
		if (seen++ == variable->counts[GROUP_TYPICAL] / 2 && !isnan(each->number))
			median = each->text;
	}
	return median ?: commonest;
}

static void judge(struct variable *variable, struct slow_value_list *out)
{
	struct match best = {};
	size_t distinct = 0;

	if (!variable->counts[GROUP_SLOW] || !variable->counts[GROUP_TYPICAL])
		return;
	vec_sort(&variable->observations, compare_observations);

	const char *typical = find_typical(variable, &distinct);

	for (enum value_relation relation = 0; relation <= RELATION_AT_MOST; relation++)
		try_relation(variable, relation, distinct, &best);
	if (best.text)
		vec_push(out,
			 { xstrdup(variable->name),
			   xstrdup(best.text),
			   xstrdup(typical),
			   best.relation,
			   { best.counts[GROUP_SLOW], best.counts[GROUP_TYPICAL] },
			   { variable->counts[GROUP_SLOW], variable->counts[GROUP_TYPICAL] } });
}

/* The slowest 1% may hold calls that are hardly slow, and those must not outvote the others. */
static double weight_of(const struct call_choice *choice, enum call_group group, size_t index)
{
	uint64_t usual = choice->typical.items[choice->typical.count / 2].duration;

	return group == GROUP_SLOW
		       ? (double)(MAX(choice->slow.items[index].duration, usual) - usual + 1)
		       : 1;
}

void slow_values_find(const struct call_choice *choice, const struct compared_tree *tree,
		      struct slow_value_list *out)
{
	auto_vec struct variables variables = {};

	for (enum call_group group = 0; choice->typical.count && group < GROUP_COUNT; group++) {
		double sum = 0;

		for (size_t i = 0; i < tree->values[group].count; i++)
			sum += weight_of(choice, group, i);
		for (size_t i = 0; i < tree->values[group].count; i++) {
			const struct observation call = { .weight =
								  weight_of(choice, group, i) / sum,
							  .group = group };

			observe_all(&variables, &tree->values[group].items[i].arguments, false,
				    call);
			observe_all(&variables, &tree->values[group].items[i].result, true, call);
		}
	}
	vec_for_each(variable, &variables) {
		judge(variable, out);
		vec_for_each(observation, &variable->observations)
			free(observation->text);
		vec_free(&variable->observations);
		free(variable->name);
	}
}

void slow_values_free(struct slow_value_list *values)
{
	vec_for_each(value, values) {
		free(value->name);
		free(value->value);
		free(value->typical);
	}
	vec_free(values);
}
