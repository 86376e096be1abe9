/*
 * sync_stream: delivers the events of trace/sync_event.h of all threads, in the order of time.
 *
 * A wait can only be explained by what other threads did, so no filter drops an event here: it only
 * decides which are selected. The recording is read a stretch of time after another, each by
 * several threads, so memory does not grow with its length.
 */
#pragma once

#include "analysis/walk.h"
#include "trace/sync_event.h"

/* These go on from enum lock_action. */
enum {
	SYNC_WAKING = LOCK_ACTIONS,
	SYNC_WOKEN,
	SYNC_SKIP, /* a span begins, and the events before it were not read */
};

struct sync_step {
	uint64_t time;
	union {
		uint64_t object;   /* a lock's address or shared key, or the tid to wake */
		uint64_t slept_at; /* SYNC_WOKEN */
	};
	union {
		uint64_t call_time; /* when the innermost call began */
		uint64_t woken_at;  /* SYNC_WOKEN */
	};
	uint32_t task, path;
	union {
		uint32_t place; /* or NO_PLACE */
		uint32_t waker; /* SYNC_WOKEN: a tid */
	};
	uint8_t action;
	uint8_t kind; /* enum lock_kind; with SYNC_WOKEN, enum wake_context */
	bool is_shared, is_selected;
};

/* The open calls of a thread. Path 0 has none. */
struct call_path {
	uint32_t parent, function, depth;
};

struct time_span {
	uint64_t from, until; /* inclusive; `until` is 0 for no limit */
};

struct time_spans {
	struct time_span *items;
	size_t count, capacity;
};

/* Zero is ready. */
struct sync_stream {
	const struct time_spans *spans; /* the only ones to read, in order and apart; or NULL */
	VEC(struct call_path) paths;
	struct map path_ids;
	struct map waker_names; /* by tid: a raw text */
};

/* False stops the stream. */
typedef bool sync_visitor(void *context, const struct sync_step *step);

/* It reads past the options' range, since a selected wait may end there. */
void sync_stream_read(struct sync_stream *stream, const struct recording *recording,
		      const struct walk_options *options, sync_visitor *visit, void *context);
void sync_stream_free(struct sync_stream *stream);

bool sync_stream_has_events(const struct recording *recording);
