/*
 * slow_values: finds the arguments, members of arguments and results that set slow calls apart.
 *
 * A value is named if the slow calls that have it hold most of the extra time, few typical calls
 * have it, and chance is no likely reason. Pointers are only compared for equality.
 */
#pragma once

#include "analysis/causes/compared_tree.h"

enum value_relation {
	RELATION_EQUAL,
	RELATION_AT_LEAST,
	RELATION_AT_MOST,
};

/* Its texts are safe to print. */
struct slow_value {
	char *name;    /* such as "arg2", "arg1.size" or "retval" */
	char *value;   /* as replay shows it */
	char *typical; /* the median, or else the commonest */
	enum value_relation relation;
	size_t matching[GROUP_COUNT], compared[GROUP_COUNT]; /* calls */
};

struct slow_value_list {
	struct slow_value *items;
	size_t count, capacity;
};

void slow_values_find(const struct call_choice *choice, const struct compared_tree *tree,
		      struct slow_value_list *out);
void slow_values_free(struct slow_value_list *values);
