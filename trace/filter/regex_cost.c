#include "trace/filter/regex_cost.h"

#include <stdlib.h>
#include <string.h>

#include "utils/base.h"
#include "utils/mistake.h"

#define DEEPEST_GROUP 32
#define MOST_COPIES 1024 /* of characters, beyond those that are written */
#define COPIES_PER_CHARACTER 3

/* Of the ways to match nothing that follow each other, each of which the library follows apart. */
#define MOST_EMPTY_WAYS 256

/* Of a group, or of the latest thing in it. */
struct cost {
	uint64_t size;       /* with its repetitions written out */
	uint64_t empty_ways; /* in which it matches nothing */
};

struct group {
	struct cost alternatives; /* before the latest | */
	struct cost run;          /* since then, but for `last` */
	struct cost last;
	uint64_t open_ways; /* from the latest character that must be there, up to `last` */
};

static const struct cost nothing = { 0, 1 }, character = { 1, 0 };

static void add(struct group *group, struct cost next)
{
	group->run.size += group->last.size;
	group->run.empty_ways *= group->last.empty_ways;
	group->open_ways = MAX(group->open_ways * group->last.empty_ways, 1);
	group->last = next;
}

static struct cost end_alternative(struct group *group)
{
	add(group, nothing);
	group->alternatives.size += group->run.size + 1;
	group->alternatives.empty_ways += group->run.empty_ways;
	group->run = nothing;
	group->open_ways = 1;
	return group->alternatives;
}

static void repeat(struct cost *cost, uint64_t least, uint64_t copies)
{
	uint64_t ways = cost->empty_ways;

	cost->size = cost->size * copies + 1;
	for (uint64_t i = 1; i < copies && ways && cost->empty_ways <= MOST_EMPTY_WAYS; i++)
		cost->empty_ways *= ways + 1;
	cost->empty_ways += !least;
}

static const char *read_bounds(const char *at, struct cost *cost)
{
	char *end;
	uint64_t least = strtoull(at + 1, &end, 10);
	uint64_t most = *end == ',' ? strtoull(end + 1, &end, 10) : least;

	if (*end != '}')
		return at;
	repeat(cost, least, MIN(MAX(least, most), UINT16_MAX) + 1);
	return end;
}

/* To its closing bracket, or to the last character. */
static const char *skip_set(const char *at)
{
	at += at[1] == '^';
	at += at[1] == ']';
	for (; at[1] && at[1] != ']'; at++) {
		bool opens_class = at[1] == '[' && at[2] && strchr(":.=", at[2]);
		const char closing[] = { opens_class ? at[2] : '\0', ']', '\0' };
		const char *end = opens_class ? strstr(at + 3, closing) : NULL;

		at = end ?: at;
	}
	return at + (at[1] == ']');
}

/* Returns its last character. An anchor splits the ways through it, and a word's edge is two. */
static const char *read_item(const char *at, struct group *group)
{
	if (*at == '*' || *at == '?')
		repeat(&group->last, 0, *at == '*' && group->last.empty_ways ? 2 : 1);
	else if (*at == '+')
		repeat(&group->last, 1, 2);
	else if (*at == '{')
		return read_bounds(at, &group->last);
	else if (*at == '|')
		end_alternative(group);
	else if (*at == '^' || *at == '$')
		add(group, (struct cost){ 1, 2 });
	else if (*at == '\\' && at[1])
		add(group, strchr("bB<>`'", *++at) ? (struct cost){ 2, 4 } : character);
	else {
		add(group, character);
		return *at == '[' ? skip_set(at) : at;
	}
	return at;
}

struct error *regex_check_cost(const char *text)
{
	const struct group empty = { .run = nothing, .last = nothing, .open_ways = 1 };
	struct group groups[DEEPEST_GROUP + 1] = { empty }, *group = groups;
	uint64_t most_size = MOST_COPIES + COPIES_PER_CHARACTER * strlen(text);

	for (const char *at = text; *at; at++) {
		if (at[0] == '\\' && at[1] >= '1' && at[1] <= '9')
			return error_at(text, at, "a pattern cannot have back-references");
		if (*at == '(' && group == groups + DEEPEST_GROUP)
			return error_at(text, at, "more than %d groups are nested", DEEPEST_GROUP);
		if (*at == '(') {
			*++group = empty;
		} else if (*at == ')' && group > groups) {
			struct cost whole = end_alternative(group--);

			add(group, whole);
		} else {
			at = read_item(at, group);
		}
		if (group->alternatives.size + group->run.size + group->last.size > most_size ||
		    group->open_ways * group->last.empty_ways > MOST_EMPTY_WAYS)
			return error_at(text, at,
					"the pattern has too many repetitions or optional parts");
	}
	return NULL;
}
