/*
 * process: a recording's processes: their command lines, their parents and how they ended.
 *
 * A process is listed even if none of its functions was traced. Older recordings and uftrace's list
 * none.
 */
#pragma once

#include "trace/catalog.h"

#define NO_STATUS (-1)

struct recorded_process {
	uint64_t start_time, end_time; /* the second is 0 if it outlived the recording */
	uint32_t pid, parent_pid;      /* the second is 0 if it is not known */
	uint32_t session;              /* of its last program */
	uint32_t earlier;              /* the previous process with this pid, from 1; or 0 */
	int status;                    /* as from wait(), or NO_STATUS */
	bool was_running;              /* before the recording began */
};

struct crash_frame {
	uint32_t place;
	bool is_signal;         /* no call: the frame that follows was interrupted by a signal */
	uint64_t repeats;       /* how many more frames just like it follow */
	uint64_t omitted_after; /* frames that are not stored */
};

struct crash {
	uint64_t time, address;
	uint32_t pid, tid, sender;
	int signal, code; /* as in siginfo_t */
	bool has_address;
	VEC(struct crash_frame) frames; /* innermost first */
};

/* The process that had this pid at some time, or NULL. */
const struct recorded_process *process_at(const struct catalog *catalog, uint32_t pid,
					  uint64_t time);

static inline const struct recorded_process *process_of(const struct catalog *catalog,
							const struct task *task)
{
	return process_at(catalog, task->pid, task->start_time);
}

/* Empty if it was not recorded, or has been dropped. */
static inline const struct words *process_command(const struct catalog *catalog,
						  const struct recorded_process *process)
{
	return &catalog->sessions.items[process->session].command;
}

/* Gives a task without records to each process that has none, so that views of threads show it. */
void processes_add_missing_tasks(struct catalog *catalog);

/* For --no-args: forgets every command line, calltrail's own too. */
void processes_drop_commands(struct catalog *catalog);
