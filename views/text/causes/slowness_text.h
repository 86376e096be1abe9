/* slowness_text: writes why a function's slow calls are slow, for `why` and the TUI. It is safe to
 * print. */
#pragma once

#include "analysis/causes/slowness.h"
#include "utils/text.h"

struct slowness_view {
	const struct recording *recording;
	const struct slowness *slowness;
	enum demangle_style style;
	const char *directory; /* for the commands that replay a call; or NULL for the default */
	bool no_args;
};

/* All but the lines of the slowest calls, which follow it. */
void slowness_summary_text(struct bytes *text, const struct slowness_view *view);

/* The lines of one of those. */
void slowness_call_text(struct bytes *text, const struct slowness_view *view, size_t index);

void slowness_json(struct bytes *text, const struct slowness_view *view);
