#include "recorder/kernel/kernel_queue.h"

#include "utils/sort.h"

/* So many items after a switch out mean that its switch in was lost. */
#define LONGEST_SWITCH 256

struct delivery {
	struct kernel_queue *queue;
	uint64_t time;
	record_sink *sink;
	void *context;
};

void kernel_queue_free(struct kernel_queue *queue)
{
	vec_free(&queue->items);
	vec_free(&queue->payloads);
	vec_free(&queue->open_calls);
	vec_free(&queue->arrival_payload);
}

/* Drops what was delivered, once that is most of it. */
static void compact(struct kernel_queue *queue)
{
	struct bytes payloads = {};
	size_t kept = 0;

	for (size_t i = queue->next; i < queue->items.count; i++) {
		struct kernel_item item = queue->items.items[i];

		if (item.payload_size)
			bytes_add(&payloads, queue->payloads.items + item.payload_at,
				  item.payload_size);
		item.payload_at = payloads.count - item.payload_size;
		queue->items.items[kept++] = item;
	}
	vec_free(&queue->payloads);
	queue->payloads = payloads;
	queue->items.count = kept;
	queue->next = 0;
}

void kernel_queue_add(struct kernel_queue *queue, struct kernel_item item, const void *payload)
{
	if (queue->next > queue->items.count / 2)
		compact(queue);
	if (queue->items.count && vec_last(&queue->items).time > item.time)
		queue->is_unsorted = true;
	item.payload_at = queue->payloads.count;
	vec_push(&queue->items, item);
	bytes_add(&queue->payloads, payload, item.payload_size);
}

/* The position of the switch that follows the next item, or the count of items. */
static size_t find_switch(const struct kernel_queue *queue)
{
	size_t at = queue->next + 1;

	while (at < queue->items.count && at - queue->next < LONGEST_SWITCH &&
	       queue->items.items[at].kind != KERNEL_ITEM_SWITCH_IN &&
	       queue->items.items[at].kind != KERNEL_ITEM_SWITCH_OUT)
		at++;
	return at;
}

uint64_t kernel_queue_due(struct kernel_queue *queue)
{
	if (queue->next == queue->items.count)
		return KERNEL_QUEUE_NOTHING_DUE;

	struct kernel_item *next = &queue->items.items[queue->next];

	if (queue->is_unsorted)
		sort_by_leading_key(next, queue->items.count - queue->next, sizeof(*next));
	queue->is_unsorted = false;
	if (next->kind == KERNEL_ITEM_SWITCH_OUT && !queue->is_closing &&
	    next->time >= queue->no_wait_before && find_switch(queue) == queue->items.count)
		return KERNEL_QUEUE_NOTHING_DUE;
	return next->time;
}

static void send_item(struct delivery *delivery, const struct kernel_item *item,
		      enum record_kind kind, enum frame_cause cause, const struct bytes *payloads)
{
	delivery->time = MAX(delivery->time, item->time);
	delivery->sink(delivery->context,
		       &(struct record){
			       delivery->time,
			       item->id,
			       .kind = kind,
			       .cause = cause,
			       .payload_size = item->payload_size,
			       .payload = payloads && item->payload_size
						  ? payloads->items + item->payload_at
						  : NULL,
		       });
}

static void send_event(struct delivery *delivery, const struct kernel_item *item)
{
	send_item(delivery, item, RECORD_EVENT, FRAME_NORMAL, &delivery->queue->payloads);
}

/* Closes the calls at `depth` or deeper. `returning` is the one whose return was seen, or NULL. */
static void close_calls(struct delivery *delivery, uint32_t depth,
			const struct kernel_item *returning)
{
	struct kernel_queue *queue = delivery->queue;

	while (queue->open_calls.count && vec_last(&queue->open_calls).depth >= depth) {
		struct kernel_item call = queue->open_calls.items[--queue->open_calls.count];
		bool has_returned = returning && returning->kind == KERNEL_ITEM_RETURN &&
				    call.depth == depth && call.id == returning->id;

		call.time = returning ? returning->time : 0;
		if (!call.is_dispatcher)
			send_item(delivery, &call, RECORD_EXIT,
				  has_returned ? FRAME_NORMAL : FRAME_ESTIMATED, NULL);
	}
}

static void open_call(struct delivery *delivery, const struct kernel_item *call)
{
	struct kernel_queue *queue = delivery->queue;

	close_calls(delivery, call->depth, NULL);
	if (call->needs_dispatcher &&
	    !(queue->open_calls.count && queue->open_calls.items[0].is_dispatcher))
		return;
	vec_push(&queue->open_calls, *call);
	if (!call->is_dispatcher)
		send_item(delivery, call, RECORD_ENTRY, FRAME_NORMAL, &queue->payloads);
}

/* Between the two, only the scheduler's own code runs. Other threads may cause news. */
static void send_switch(struct delivery *delivery)
{
	struct kernel_queue *queue = delivery->queue;
	const struct kernel_item *items = queue->items.items;
	size_t out = queue->next, in = find_switch(queue);

	send_event(delivery, &items[queue->next++]);
	if (in == queue->items.count || items[in].kind != KERNEL_ITEM_SWITCH_IN)
		return;
	send_event(delivery, &items[in]);
	for (size_t i = out + 1; i < in; i++)
		if (items[i].kind == KERNEL_ITEM_EVENT || items[i].kind == KERNEL_ITEM_NAME)
			send_event(delivery, &items[i]);
	queue->next = in + 1;
}

static void note_arrival(struct kernel_queue *queue, const struct kernel_item *item)
{
	queue->arrival = *item;
	queue->arrival.payload_at = queue->arrival_payload.count = 0;
	if (item->payload_size)
		bytes_add(&queue->arrival_payload, queue->payloads.items + item->payload_at,
			  item->payload_size);
}

uint64_t kernel_queue_deliver(struct kernel_queue *queue, uint64_t earliest, record_sink *sink,
			      void *context)
{
	struct delivery delivery = { queue, earliest, sink, context };
	const struct kernel_item *item = &queue->items.items[queue->next];

	if (item->time < queue->no_switches_before &&
	    (item->kind == KERNEL_ITEM_SWITCH_OUT || item->kind == KERNEL_ITEM_SWITCH_IN ||
	     item->kind == KERNEL_ITEM_WOKEN)) {
		queue->next++;
		return earliest;
	}
	if (!queue->has_seen_call && item->kind != KERNEL_ITEM_EVENT) {
		if (item->kind == KERNEL_ITEM_SWITCH_IN)
			note_arrival(queue, item);
	} else if (item->kind == KERNEL_ITEM_SWITCH_OUT) {
		send_switch(&delivery);
		return delivery.time;
	} else if (item->kind == KERNEL_ITEM_CALL) {
		open_call(&delivery, item);
	} else if (item->kind == KERNEL_ITEM_RETURN) {
		close_calls(&delivery, item->depth, item);
	} else {
		if (item->kind == KERNEL_ITEM_END)
			close_calls(&delivery, 0, item);
		send_event(&delivery, item);
	}
	queue->next++;
	return delivery.time;
}

void kernel_queue_close_calls(struct kernel_queue *queue, uint64_t time, record_sink *sink,
			      void *context)
{
	struct delivery delivery = { queue, time, sink, context };

	/* This tells the CPU that the first calls run on. */
	if (!queue->has_seen_call && queue->arrival.time) {
		queue->arrival.time = time;
		send_item(&delivery, &queue->arrival, RECORD_EVENT, FRAME_NORMAL,
			  &queue->arrival_payload);
	}
	queue->has_seen_call = true;
	close_calls(&delivery, 0, NULL);
}
