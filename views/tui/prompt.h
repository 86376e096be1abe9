/* prompt: edits one line of text, and remembers the earlier ones. Zero is an empty prompt. */
#pragma once

#include "utils/bytes.h"
#include "views/tui/pen.h"

struct prompt {
	struct bytes text;
	size_t cursor; /* in bytes */
	VEC(char *) history;
	size_t recalled;
};

enum prompt_outcome {
	PROMPT_EDITING,
	PROMPT_ACCEPTED,
	PROMPT_CANCELLED,
};

void prompt_start(struct prompt *prompt, const char *text);
void prompt_free(struct prompt *prompt);

enum prompt_outcome prompt_take_key(struct prompt *prompt, int key);
void prompt_draw(struct prompt *prompt, struct pen pen);
