/* notes: acts on the events that are no call or return (enum event_note), as of a thread's time. */
#pragma once

#include "recorder/events/tracees.h"

/* NOTE_LATE and NOTE_BLOCK_END are the caller's. */
void notes_take(struct traced_thread *thread, enum event_note note, uint64_t sp,
		const struct payload *payload);

/* Whether this event is a note that touches nothing outside its own thread. */
static inline bool notes_is_private(const struct tracees *tracees, uint32_t word)
{
	return word == event_word(EVENT_NOTE, NOTE_WAIT) && tracees->has_wait_events;
}
