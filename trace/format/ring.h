/*
 * ring: a store in memory that keeps only its newest chunks of calls.
 *
 * A cut holds on to what the ring has at one moment. It can then be written out, as an ordinary
 * recording, by another thread while the ring goes on. All of its tasks start at the same time,
 * with the frames that were open then as FRAME_INHERITED.
 */
#pragma once

#include "trace/format/task_writer.h"

struct ring;
struct ring_cut;

/* `store` is the caller's to write to, and to close before the ring is freed. */
struct error *ring_new(uint64_t size, struct ring **out, struct store_writer **store);
void ring_free(struct ring *ring);

/* Task writers must have been flushed. */
struct ring_cut *ring_cut_new(struct ring *ring, uint64_t now);

/* For each task that is still running: it may have been idle for longer than the ring reaches. */
void ring_cut_add_stack(struct ring_cut *cut, const struct task_writer *writer);

/* The same, just before the end of a task that has lasted until now. */
void ring_keep_stack(struct ring *ring, const struct task_writer *writer, uint64_t now);

/* In any thread. It closes the store. */
struct error *ring_cut_write(struct ring_cut *cut, struct store_writer *store);
void ring_cut_free(struct ring_cut *cut);
