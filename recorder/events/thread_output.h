/*
 * thread_output: carries one thread's records through the filter to every sink.
 *
 * Records come in with the ids of the function table, and leave with those of the recording. The
 * thread becomes a task of the recording with its first record, which only the recorder's own
 * thread may add. From then on any one thread at a time may add records without payloads to decode.
 */
#pragma once

#include "recorder/events/pipeline.h"
#include "recorder/image.h"
#include "trace/format/task_writer.h"
#include "wire/pool.h"

struct task_identity {
	uint32_t pid, tid, parent_pid;
	char name[2 * THREAD_NAME_SIZE];
	bool is_goroutine;
};

/* What a capture program wrote. */
struct payload {
	const void *data;
	size_t size;
	uint64_t sp;
};

struct thread_output {
	struct pipeline *pipeline;
	bool has_begun;

	/* Once it has begun, exactly one of these two is set. */
	struct task_writer *writer; /* of the only sink, to which records go directly */
	struct filter *filter;

	void *sink_tasks[MOST_SINKS];
	uint32_t task;
	VEC(uint64_t) entry_times; /* of the open calls, if their durations are watched */
	struct map counts;         /* calls that are yet to be stored, by function */
	struct capture_history *history;
	struct image *image;
	struct task_identity identity;
};

void thread_output_open(struct thread_output *output, struct pipeline *pipeline,
			struct image *image, const struct task_identity *identity);

/* `time` is that of its last record, and `now` when the recorder learnt of its end. */
void thread_output_close(struct thread_output *output, uint64_t time, uint64_t now);

void thread_output_add(struct thread_output *output, const struct record *record);

/* An entry or an exit. `payload` may be NULL. */
void thread_output_frame(struct thread_output *output, enum record_kind kind, uint32_t id,
			 enum frame_cause cause, uint64_t time, const struct payload *payload);

/* Notes calls that have no entry or exit. */
void thread_output_count(struct thread_output *output, uint32_t id, uint64_t calls);

/* Adds those as one counts event. False if there were none. */
bool thread_output_store_counts(struct thread_output *output, uint64_t time);

/* Ends the filter, and starts one with the table's rules. No frame may be open. */
void thread_output_restart_filter(struct thread_output *output);

/* Has the sinks pass on what they hold. */
void thread_output_flush(struct thread_output *output);
