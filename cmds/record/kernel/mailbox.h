/*
 * mailbox: what the kernel has said of one thread, until it can take its place among the calls.
 *
 * What comes out keeps the recording's rules: a switch out is directly followed by its switch in,
 * and the kernel's calls are closed before the program's next. Until the thread's first call, only
 * samples and tracepoints come out.
 */
#pragma once

#include "trace/record.h"
#include "utils/bytes.h"

#define MAILBOX_NOTHING_DUE UINT64_MAX

enum letter_kind {
	LETTER_EVENT, /* a sample or a tracepoint */
	LETTER_NEWS,  /* of the thread's name */
	LETTER_END,
	LETTER_SWITCH_OUT,
	LETTER_SWITCH_IN,
	LETTER_CALL, /* of a function of the kernel's */
	LETTER_RETURN,
};

struct letter {
	uint64_t time;
	enum letter_kind kind;
	uint32_t id;           /* an event type or a function, as in the recording */
	uint32_t depth;        /* of a call, among the kernel's */
	bool is_dispatcher;    /* a call that is left out, and whose callees take its level */
	bool needs_dispatcher; /* a call that is too deep without one */
	uint32_t payload_size;
	size_t payload_at;
};

/* Zero is empty. */
struct mailbox {
	VEC(struct letter) letters;
	size_t next;
	struct bytes payloads;
	bool is_unsorted;
	bool is_closing; /* no more will come */
	bool has_seen_call;
	uint64_t no_switches_before; /* earlier ones are dropped */
	uint64_t no_wait_before;     /* an earlier switch out does not wait for its switch in */
	VEC(struct letter) open_calls;
	struct letter arrival; /* the latest switch in before the first call; its time may be 0 */
	struct bytes arrival_payload;
};

void mailbox_free(struct mailbox *mailbox);

/* The letter's `payload_at` is not read. */
void mailbox_post(struct mailbox *mailbox, struct letter letter, const void *payload);

/* The time of the next letter that can be delivered. */
uint64_t mailbox_due(struct mailbox *mailbox);

/* Delivers that letter, at `earliest` or later. Returns the time of the last record, or that. */
uint64_t mailbox_deliver(struct mailbox *mailbox, uint64_t earliest, record_sink *sink,
			 void *context);

/* Whether mailbox_make_way() must precede the program's next record. */
static inline bool mailbox_is_in_the_way(const struct mailbox *mailbox)
{
	return !mailbox->has_seen_call || mailbox->open_calls.count;
}

void mailbox_make_way(struct mailbox *mailbox, uint64_t time, record_sink *sink, void *context);
