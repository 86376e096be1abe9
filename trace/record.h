/*
 * record: one step of one thread, as the recorder produces it and every reader delivers it.
 *
 * A thread's records open and close frames strictly last-in first-out. Frames may still be open
 * when its records end: it died, called exit or exec, or the recording was cut there.
 */
#pragma once

#include "utils/base.h"

enum record_kind {
	RECORD_ENTRY, /* opens a frame */
	RECORD_EXIT,  /* closes the innermost frame */
	RECORD_EVENT, /* something happened inside the innermost frame */
	RECORD_LOST,  /* `id` events are missing here */

	/* These pass between the stages of a filter, and are never stored. */
	RECORD_DROPPED, /* `id` entries and exits were dropped since the record before */
	RECORD_SWITCH,  /* function `id` switches tracing, whether or not its call is kept */
};

/* How a frame opened or closed. Only an entry that is FRAME_NORMAL counts as a call. */
enum frame_cause {
	FRAME_NORMAL,    /* entry: a call. exit: a return */
	FRAME_RESUMED,   /* entry: a frame that was closed without a return runs again */
	FRAME_INHERITED, /* entry: it was open before this thread's trace began, as after fork */
	FRAME_UNWOUND,   /* exit: left by longjmp, an exception or an unrecognised stack switch */
	FRAME_SUSPENDED, /* exit: the thread switched to another stack; it may be resumed */
	FRAME_ESTIMATED, /* exit: its return cannot be seen; it had returned by this time */
	FRAME_ATTACHED,  /* entry: it was open when the recorder attached */
};

struct record {
	uint64_t time;          /* ns on the recording's clock; never decreases within a thread */
	uint32_t id;            /* entry, exit: the function. event: its type. lost: a count */
	uint32_t depth;         /* frames open beneath this one */
	uint8_t kind;           /* enum record_kind */
	uint8_t cause;          /* enum frame_cause */
	uint32_t payload_size;  /* arguments, the return value or an event's fields */
	const uint8_t *payload; /* in the encoding of trace/value.h */
};

/* The record and its payload are valid during the call only. */
typedef void record_sink(void *context, const struct record *record);
