/*
 * feed: carries one thread's records through the filter into the recording.
 *
 * The thread becomes a task of the recording with its first record. Ids are those of events.
 */
#pragma once

#include "recorder/image.h"
#include "trace/format/task_writer.h"
#include "wire/pool.h"

#define FEED_BATCH 128

struct task_identity {
	uint32_t pid, tid, parent_pid;
	char name[THREAD_NAME_SIZE + 1];
};

/* What a capture program wrote. */
struct payload {
	const void *data;
	size_t size;
	uint64_t sp;
};

struct feed {
	struct task_writer writer;
	struct ledger *ledger;
	bool is_direct; /* records go straight to the writer */
	bool has_begun;
	struct record *batch; /* for the filter */
	size_t batch_count;
	uint8_t (*batch_payloads)[PLAIN_NUMBERS_ROOM]; /* made when first needed */
	uint64_t droppable_ns; /* the filter's, if the whole batch keeps to its terms; else 0 */
	struct filter *filter;
	uint32_t relayed_task;
	struct capture_history *history;
	struct image *image;
	struct task_identity identity;
};

void feed_open(struct feed *feed, struct ledger *ledger, struct image *image,
	       const struct task_identity *identity);
void feed_close(struct feed *feed, uint64_t time);

/* Takes the ids of the recording. */
void feed_add(struct feed *feed, const struct record *record);

/* An entry or an exit. `payload` may be NULL. */
void feed_frame(struct feed *feed, enum record_kind kind, uint32_t id, enum frame_cause cause,
		uint64_t time, const struct payload *payload);

/* Lets the filter see all that was added. */
void feed_settle(struct feed *feed);

/* The ledger has new rules. The old ones must last until this has returned. */
void feed_refilter(struct feed *feed, uint64_t time);

/* Writes what has passed the filter to the file. */
void feed_flush(struct feed *feed);

static inline void feed_plain(struct feed *feed, enum record_kind kind, uint32_t id, uint64_t time)
{
	struct record record = { time, ledger_stored_id(feed->ledger, id), .kind = kind };

	feed->droppable_ns = 0;
	if (likely(feed->batch && feed->batch_count < FEED_BATCH))
		feed->batch[feed->batch_count++] = record;
	else
		feed_add(feed, &record);
}

static inline void feed_call(struct feed *feed, uint32_t id, uint64_t time)
{
	if (likely(feed->is_direct))
		task_writer_call(&feed->writer, ledger_stored_id(feed->ledger, id), time);
	else
		feed_plain(feed, RECORD_ENTRY, id, time);
}

static inline void feed_return(struct feed *feed, uint32_t id, uint64_t time)
{
	if (likely(feed->is_direct))
		task_writer_return(&feed->writer, time);
	else
		feed_plain(feed, RECORD_EXIT, id, time);
}
