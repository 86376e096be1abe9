/* halted_thread: a thread that ptrace has stopped, and its process. */
#pragma once

#include "arch/remote.h"
#include "arch/resumption.h"
#include "binary/process/process.h"
#include "utils/map.h"

/* A system call that would not end as it should if its thread were simply let go. */
struct cut_call {
	struct arch_call call; /* as the program made it */
	uint64_t done;         /* what it has transferred so far */
	uint64_t deadline_ns;  /* on CLOCK_MONOTONIC, or 0 */
	bool is_set;
	bool is_low; /* its records are in the lower of their two places on the stack */
};

struct halted_thread {
	pid_t tid;
	struct arch_thread state;  /* as the program has it */
	struct arch_thread actual; /* differs while a cut call is being finished */
	struct cut_call cut;
	uint64_t forbidden; /* by its seccomp filters (wire/sandbox.h) */
	bool has_filter, has_stopped, has_gone;

	/* From just before the stop. */
	uint64_t asleep_since_ns, switches;
};

struct halt {
	pid_t pid;
	bool is_child; /* of ours: its exit status is left for someone else to collect */
	int memory;
	uint64_t resumption; /* libmcount's copy of arch_resumption, or 0 */
	uint64_t spare_code; /* RESUMPTION_ROOM bytes that are executable and unused, or 0 */
	uint64_t forbidden_if_unread; /* what to assume of a filter that cannot be read */

	VEC(struct halted_thread) threads;
	struct map seized;
	struct bytes covered; /* what lay at `spare_code`, while it may be put back */
};

/* For code that no thread is about to run. False with errno set. */
bool halt_write_code(const struct halt *halt, uint64_t address, const void *data, size_t size);

/* In one system call, and even where /proc may not write to code. */
bool halt_write_word(const struct halt *halt, uint64_t address, uint64_t word);

bool halted_load(pid_t tid, struct arch_thread *state);
bool halted_store(pid_t tid, const struct arch_thread *state);
