/*
 * processes: stores each process's command line, its parent, and when and how it ended.
 *
 * A process tells its own status when it exits or crashes. That of one which is killed comes from
 * the kernel: from /proc while it is a zombie, and later from a pidfd, on Linux 6.15 or later.
 */
#pragma once

#include "recorder/image.h"

/* Zero, with a catalog, is empty. */
struct process_log {
	struct catalog_writer *catalog;
	bool omits_commands;
	bool omits_forks;  /* they would fill a ring, which keeps every entry */
	struct map living; /* by pid: see living_of() */
};

/* Once the image has its session, and while its process waits. */
void process_log_exec(struct process_log *log, const struct image *image, bool was_running,
		      uint64_t time);

/* `has_own_pid` says that the pid means the same here. */
void process_log_fork(struct process_log *log, const struct image *image, uint32_t pid,
		      uint32_t parent_pid, bool has_own_pid, uint64_t time);

/* `status` is as from wait(). The first word of a process's end stands. */
void process_log_end(struct process_log *log, uint32_t pid, int status, uint64_t time);

/* Looks for those that have ended without a word. `read_events` is called before one is stored. */
void process_log_check(struct process_log *log, void (*read_events)(void *context), void *context,
		       uint64_t time);

void process_log_free(struct process_log *log);
