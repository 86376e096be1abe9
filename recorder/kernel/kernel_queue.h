/*
 * kernel_queue: what the kernel has said of one thread, until it can take its place among the
 * calls.
 *
 * What comes out keeps the recording's rules: a switch out is directly followed by its switch in,
 * and the kernel's calls are closed before the program's next. Until the thread's first call, only
 * samples and tracepoints come out.
 */
#pragma once

#include "trace/record.h"
#include "utils/bytes.h"

#define KERNEL_QUEUE_NOTHING_DUE UINT64_MAX

enum kernel_item_kind {
	KERNEL_ITEM_EVENT, /* a sample or a tracepoint */
	KERNEL_ITEM_NAME,  /* of the thread's name */
	KERNEL_ITEM_END,
	KERNEL_ITEM_SWITCH_OUT,
	KERNEL_ITEM_SWITCH_IN,
	KERNEL_ITEM_WOKEN, /* follows a switch in, and is dropped if that is */
	KERNEL_ITEM_CALL,  /* of a function of the kernel's */
	KERNEL_ITEM_RETURN,
};

struct kernel_item {
	uint64_t time;
	enum kernel_item_kind kind;
	uint32_t id;           /* an event type or a function, as in the recording */
	uint32_t depth;        /* of a call, among the kernel's */
	bool is_dispatcher;    /* a call that is left out, and whose callees take its level */
	bool needs_dispatcher; /* a call that is too deep without one */
	uint32_t payload_size;
	size_t payload_at;
};

/* Zero is empty. */
struct kernel_queue {
	VEC(struct kernel_item) items;
	size_t next;
	struct bytes payloads;
	bool is_unsorted;
	bool is_closing; /* no more will come */
	bool has_seen_call;
	uint64_t no_switches_before; /* earlier ones are dropped */
	uint64_t no_wait_before;     /* an earlier switch out does not wait for its switch in */
	VEC(struct kernel_item) open_calls;
	struct kernel_item
		arrival; /* the latest switch in before the first call; its time may be 0 */
	struct bytes arrival_payload;
};

void kernel_queue_free(struct kernel_queue *queue);

/* The item's `payload_at` is not read. */
void kernel_queue_add(struct kernel_queue *queue, struct kernel_item item, const void *payload);

/* The time of the next item that can be delivered. */
uint64_t kernel_queue_due(struct kernel_queue *queue);

/* Delivers that item, at `earliest` or later. Returns the time of the last record, or that. */
uint64_t kernel_queue_deliver(struct kernel_queue *queue, uint64_t earliest, record_sink *sink,
			      void *context);

/* Whether kernel_queue_close_calls() must precede the program's next record. */
static inline bool kernel_queue_needs_closing(const struct kernel_queue *queue)
{
	return !queue->has_seen_call || queue->open_calls.count;
}

void kernel_queue_close_calls(struct kernel_queue *queue, uint64_t time, record_sink *sink,
			      void *context);
