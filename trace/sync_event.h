/*
 * sync_event: the payloads of the events by which one thread waits for another (EVENT_SYNC).
 *
 * Each is one value that can be shown, and then a hidden one whose data is varints:
 *
 * - calltrail:lock-*: the lock's address; then action, kind, place and shared_key (wire/lock.h).
 * - linux:waking: the tid that this thread wakes; then zeros.
 * - linux:woken, which follows the switch in: the waker's name; then its tid, the wake_context,
 *   and the ns since this thread went to sleep and since it was woken.
 */
#pragma once

#include "trace/value.h"
#include "wire/lock.h"

#define LOCKS_FACT "locks"     /* the recording was made with --locks */
#define WAKEUPS_FACT "wakeups" /* and with --wakeups, which the kernel allowed */

enum wake_context {
	WAKE_BY_THREAD,
	WAKE_IN_SOFT_INTERRUPT, /* which the running thread may have caused, as on loopback */
	WAKE_IN_INTERRUPT,
	WAKE_UNSEEN, /* some kernels report only the wakings that a traced thread does */
};

#define SYNC_NUMBERS 4

static inline void sync_event_make(struct bytes *payload, const struct value *shown,
				   const uint64_t numbers[SYNC_NUMBERS])
{
	uint8_t data[SYNC_NUMBERS * VARINT_ROOM], *end = data;

	for (size_t i = 0; i < SYNC_NUMBERS; i++)
		end = put_varint(end, numbers[i]);
	value_append(payload, shown);
	value_append(payload, &(struct value){ VALUE_RAW_STRUCT, .is_hidden = true, .data = data,
					       .data_size = (size_t)(end - data) });
}

/* False if it is damaged. */
static inline bool sync_event_read(struct cursor payload, struct value *shown,
				   uint64_t numbers[SYNC_NUMBERS])
{
	struct value hidden;

	if (!value_next(&payload, shown) || !value_next(&payload, &hidden))
		return false;

	struct cursor data = cursor_over(hidden.data, hidden.data_size);

	for (size_t i = 0; i < SYNC_NUMBERS; i++)
		numbers[i] = cursor_varint(&data);
	return !data.failed;
}
