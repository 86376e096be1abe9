/* step_text: writes the names, events and source lines that several views print alike. */
#pragma once

#include "analysis/walk.h"
#include "utils/text.h"

/* NAME (field=value ...), safe to print. */
void step_text_event(struct bytes *text, const struct recording *recording, uint32_t event,
		     const uint8_t *payload, size_t size);

/* NAME, or perhaps NAME@LIBRARY, with any mark, safe to print. */
void step_text_name(struct bytes *text, const struct function *function, bool with_library);

/* FILE:LINE, safe to print. The function must have a source file. */
void step_text_source(struct bytes *text, const struct function *function);

/* "unwound" and the like, or NULL for a plain call or return. */
const char *step_text_cause(enum frame_cause cause);
