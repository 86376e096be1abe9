/* tui: lets the user browse a recording in the terminal. It is this folder's entry point. */
#pragma once

#include "analysis/view_options.h"
#include "utils/words.h"
#include "views/output_options.h"

/*
 * Adds the options typed at the filter prompt to `view`. It splits `text` into `words`, which
 * `view` then points into. The caller frees the words, also after a failure.
 */
typedef struct error *prompt_parser(const char *text, struct words *words,
				    struct view_options *view);

struct tui_options {
	struct view_options view;
	const char *fields, *sort;
	bool starts_in_report;
	prompt_parser *parse_prompt;
};

/* Returns when the user quits. If a signal ended it instead, `*ending_signal` is that signal. */
struct error *tui_browse(const struct tui_options *args, const char *directory,
			 struct output_options output, int *ending_signal);
