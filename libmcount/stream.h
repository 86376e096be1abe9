/*
 * stream: writes the calling thread's events, wherever the fast handlers cannot.
 *
 * A thread gets its stream at its first event. The streams lie in memory that a forked child finds
 * wiped, so a child never writes to its parent's blocks, however it was forked.
 *
 * A VM child, as from vfork(), shares its parent's memory and thread pointer. While a thread may
 * have one, each of its events checks the thread id. Everything here is safe in signal handlers.
 */
#pragma once

#include "wire/event.h"
#include "wire/welcome.h"

/* `on_stop` is called when the recorder turns out to have gone. */
bool stream_start(const struct welcome *welcome, void (*on_stop)(void));

/* While paused, as at first, a thread that needs a block drops its event. */
void stream_pause(bool pauses);

/* Makes every thread forget its block. */
void stream_rewind(void);

/* Ends the tracing of this process, for the calling thread's clock is about to fault. */
void stream_disable_clock(void);

/* Whether the calling thread may read the clock. If the kernel says no, it disables the clock. */
bool stream_may_read_clock(void);

uint64_t stream_now(void);

/* Adds one to a counter of the thread's, for a call at `sp` that its stub could not count. */
void stream_count(uint32_t counter, uint64_t sp);

/* False if the event was not written. */
bool stream_try_write(uint32_t word, uint64_t sp);

static inline void stream_write(uint32_t word, uint64_t sp)
{
	stream_try_write(word, sp);
}

void stream_write_note(enum event_note note, uint64_t sp, const void *payload, size_t size);
void stream_report_late(const struct event *event);

/* Writes a NOTE_LOOKUP, if the thread has written anything before. */
void stream_note_lookup(bool begins);

/* An event whose payload is written in place. */
struct draft {
	struct stream *stream;
	struct event *event;
	uint32_t cells, word;
	uint64_t sp;
};

/* Returns where the payload goes, or NULL if the event is not to be written. */
void *draft_open(struct draft *draft, uint32_t word, uint64_t sp, size_t room);
void draft_close(struct draft *draft, uint64_t time, size_t size);

/* The thread is about to fork. With `keeps_stack`, the child starts in the frames that are open. */
void stream_expect_child(bool keeps_stack);

#define SHARED_FOR_EVER UINT64_MAX

/* There may be a VM child until the function whose return address lies at `sp` has returned. */
void stream_expect_vm_child(uint64_t sp);
bool stream_may_be_vm_child(void);
