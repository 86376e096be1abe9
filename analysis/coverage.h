/* coverage: tells when a recording cannot say where the time went, and how to get one that can. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/call_tree.h"
#include "analysis/groups.h"
#include "analysis/statistics.h"

/*
 * These return a new notice, or NULL: that the traced calls cover little of the program's CPU time
 * or, for samples, that most lie in a program without debug information.
 */
char *coverage_of_statistics(const struct analysis *analysis, const struct statistics *statistics);
char *coverage_of_tree(const struct analysis *analysis, const struct call_tree *tree);

/* A new notice that names the module whose lack of lines hides the most samples, or NULL. */
char *coverage_of_lines(const struct recording *recording, const struct groups *lines);
