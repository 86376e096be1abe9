#include "cmds/record/kernel/mailbox.h"

#include "utils/sort.h"

/* So many letters after a switch out mean that its switch in was lost. */
#define LONGEST_SWITCH 256

struct delivery {
	struct mailbox *mailbox;
	uint64_t time;
	record_sink *sink;
	void *context;
};

void mailbox_free(struct mailbox *mailbox)
{
	vec_free(&mailbox->letters);
	vec_free(&mailbox->payloads);
	vec_free(&mailbox->open_calls);
	vec_free(&mailbox->arrival_payload);
}

/* Drops what was delivered, once that is most of it. */
static void compact(struct mailbox *mailbox)
{
	struct bytes payloads = {};
	size_t kept = 0;

	for (size_t i = mailbox->next; i < mailbox->letters.count; i++) {
		struct letter letter = mailbox->letters.items[i];

		if (letter.payload_size)
			bytes_add(&payloads, mailbox->payloads.items + letter.payload_at,
				  letter.payload_size);
		letter.payload_at = payloads.count - letter.payload_size;
		mailbox->letters.items[kept++] = letter;
	}
	vec_free(&mailbox->payloads);
	mailbox->payloads = payloads;
	mailbox->letters.count = kept;
	mailbox->next = 0;
}

void mailbox_post(struct mailbox *mailbox, struct letter letter, const void *payload)
{
	if (mailbox->next > mailbox->letters.count / 2)
		compact(mailbox);
	if (mailbox->letters.count && vec_last(&mailbox->letters).time > letter.time)
		mailbox->is_unsorted = true;
	letter.payload_at = mailbox->payloads.count;
	vec_push(&mailbox->letters, letter);
	bytes_add(&mailbox->payloads, payload, letter.payload_size);
}

/* The position of the switch that follows the next letter, or the count of letters. */
static size_t find_switch(const struct mailbox *mailbox)
{
	size_t at = mailbox->next + 1;

	while (at < mailbox->letters.count && at - mailbox->next < LONGEST_SWITCH &&
	       mailbox->letters.items[at].kind != LETTER_SWITCH_IN &&
	       mailbox->letters.items[at].kind != LETTER_SWITCH_OUT)
		at++;
	return at;
}

uint64_t mailbox_due(struct mailbox *mailbox)
{
	if (mailbox->next == mailbox->letters.count)
		return MAILBOX_NOTHING_DUE;

	struct letter *next = &mailbox->letters.items[mailbox->next];

	if (mailbox->is_unsorted)
		sort_by_leading_key(next, mailbox->letters.count - mailbox->next, sizeof(*next));
	mailbox->is_unsorted = false;
	if (next->kind == LETTER_SWITCH_OUT && !mailbox->is_closing &&
	    next->time >= mailbox->no_wait_before && find_switch(mailbox) == mailbox->letters.count)
		return MAILBOX_NOTHING_DUE;
	return next->time;
}

static void send_letter(struct delivery *delivery, const struct letter *letter,
			enum record_kind kind, enum frame_cause cause, const struct bytes *payloads)
{
	delivery->time = MAX(delivery->time, letter->time);
	delivery->sink(delivery->context,
		       &(struct record){
			       delivery->time,
			       letter->id,
			       .kind = kind,
			       .cause = cause,
			       .payload_size = letter->payload_size,
			       .payload = payloads && letter->payload_size
						  ? payloads->items + letter->payload_at
						  : NULL,
		       });
}

static void send_event(struct delivery *delivery, const struct letter *letter)
{
	send_letter(delivery, letter, RECORD_EVENT, FRAME_NORMAL, &delivery->mailbox->payloads);
}

/* Closes the calls at `depth` or deeper. `returning` is the one whose return was seen, or NULL. */
static void close_calls(struct delivery *delivery, uint32_t depth, const struct letter *returning)
{
	struct mailbox *mailbox = delivery->mailbox;

	while (mailbox->open_calls.count && vec_last(&mailbox->open_calls).depth >= depth) {
		struct letter call = mailbox->open_calls.items[--mailbox->open_calls.count];
		bool has_returned = returning && returning->kind == LETTER_RETURN &&
				    call.depth == depth && call.id == returning->id;

		call.time = returning ? returning->time : 0;
		if (!call.is_dispatcher)
			send_letter(delivery, &call, RECORD_EXIT,
				    has_returned ? FRAME_NORMAL : FRAME_ESTIMATED, NULL);
	}
}

static void open_call(struct delivery *delivery, const struct letter *call)
{
	struct mailbox *mailbox = delivery->mailbox;

	close_calls(delivery, call->depth, NULL);
	if (call->needs_dispatcher &&
	    !(mailbox->open_calls.count && mailbox->open_calls.items[0].is_dispatcher))
		return;
	vec_push(&mailbox->open_calls, *call);
	if (!call->is_dispatcher)
		send_letter(delivery, call, RECORD_ENTRY, FRAME_NORMAL, &mailbox->payloads);
}

/* Between the two, only the scheduler's own code runs. Other threads may cause news. */
static void send_switch(struct delivery *delivery)
{
	struct mailbox *mailbox = delivery->mailbox;
	const struct letter *letters = mailbox->letters.items;
	size_t out = mailbox->next, in = find_switch(mailbox);

	send_event(delivery, &letters[mailbox->next++]);
	if (in == mailbox->letters.count || letters[in].kind != LETTER_SWITCH_IN)
		return;
	send_event(delivery, &letters[in]);
	for (size_t i = out + 1; i < in; i++)
		if (letters[i].kind == LETTER_EVENT || letters[i].kind == LETTER_NEWS)
			send_event(delivery, &letters[i]);
	mailbox->next = in + 1;
}

static void note_arrival(struct mailbox *mailbox, const struct letter *letter)
{
	mailbox->arrival = *letter;
	mailbox->arrival.payload_at = mailbox->arrival_payload.count = 0;
	if (letter->payload_size)
		bytes_add(&mailbox->arrival_payload, mailbox->payloads.items + letter->payload_at,
			  letter->payload_size);
}

uint64_t mailbox_deliver(struct mailbox *mailbox, uint64_t earliest, record_sink *sink,
			 void *context)
{
	struct delivery delivery = { mailbox, earliest, sink, context };
	const struct letter *letter = &mailbox->letters.items[mailbox->next];

	if (letter->time < mailbox->no_switches_before &&
	    (letter->kind == LETTER_SWITCH_OUT || letter->kind == LETTER_SWITCH_IN)) {
		mailbox->next++;
		return earliest;
	}
	if (!mailbox->has_seen_call && letter->kind != LETTER_EVENT) {
		if (letter->kind == LETTER_SWITCH_IN)
			note_arrival(mailbox, letter);
	} else if (letter->kind == LETTER_SWITCH_OUT) {
		send_switch(&delivery);
		return delivery.time;
	} else if (letter->kind == LETTER_CALL) {
		open_call(&delivery, letter);
	} else if (letter->kind == LETTER_RETURN) {
		close_calls(&delivery, letter->depth, letter);
	} else {
		if (letter->kind == LETTER_END)
			close_calls(&delivery, 0, letter);
		send_event(&delivery, letter);
	}
	mailbox->next++;
	return delivery.time;
}

void mailbox_make_way(struct mailbox *mailbox, uint64_t time, record_sink *sink, void *context)
{
	struct delivery delivery = { mailbox, time, sink, context };

	/* This tells the CPU that the first calls run on. */
	if (!mailbox->has_seen_call && mailbox->arrival.time) {
		mailbox->arrival.time = time;
		send_letter(&delivery, &mailbox->arrival, RECORD_EVENT, FRAME_NORMAL,
			    &mailbox->arrival_payload);
	}
	mailbox->has_seen_call = true;
	close_calls(&delivery, 0, NULL);
}
