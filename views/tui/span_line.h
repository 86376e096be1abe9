/* span_line: draws the TUI's line for a call, an event, a group of calls or a thread. */
#pragma once

#include "analysis/browse/span.h"
#include "views/tui/view.h"

/* What must be read from the recording for a line. Zero has not been read. */
struct span_values {
	char *arguments, *result;
};

void span_values_free(struct span_values *values);

void span_line_draw(const struct scene *scene, const struct span *span, struct span_values *values,
		    struct pen *pen);

/* Whether the search matches the line as a whole. */
bool span_line_matches(const struct scene *scene, const struct span *span,
		       struct span_values *values);

/* "name [tid]". The caller frees it. */
char *task_label(const struct recording *recording, uint32_t id);

/* The outermost are left out if the line is too short for all. */
void draw_path(const struct scene *scene, const char *start, const struct path *path,
	       struct pen pen);
