/*
 * lifetimes: notices when traced threads, processes and images begin and end.
 *
 * No code of ours runs when a thread ends, so a thread that has fallen silent is asked after, ever
 * more rarely.
 */
#pragma once

#include "recorder/events/tracees.h"

struct image *lifetimes_add_image(struct tracees *tracees, pid_t host_pid, uint32_t own_pid);
struct image *lifetimes_find_image(const struct tracees *tracees, uint32_t number);

/* A thread has taken its first block, of which `header` is a copy. */
void lifetimes_add_thread(struct tracees *tracees, uint32_t block,
			  const struct block_header *header);

/* A thread that was running when the recorder attached, and may never take a block; or NULL. */
struct traced_thread *lifetimes_expect_thread(struct tracees *tracees,
					      const struct block_header *header, uint64_t time);

/* The image has taken over its process, by an exec of `executable`. */
void lifetimes_replace(struct tracees *tracees, const struct image *image,
		       const struct module_file *executable);

/* Marks the images that have ended. Their news must be taken before lifetimes_check(). */
void lifetimes_mark_images(struct tracees *tracees);

/* Ends what has gone, and flushes what has waited long. `is_urgent` asks after every thread. */
void lifetimes_check(struct tracees *tracees, bool is_urgent);

/* Whether a process is between an exec and its greeting, for all that we know. */
bool lifetimes_await_exec(const struct tracees *tracees);

void lifetimes_end_all(struct tracees *tracees);
