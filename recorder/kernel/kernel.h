/*
 * kernel: the kernel's side of a recording: switches, samples, tracepoints, probes and its calls.
 *
 * What it hears is put into a queue for each thread. The kernel writes a record before the
 * thread goes on, so after kernel_catch_up() nothing earlier than that time is still to come.
 * Whatever is refused costs one line, and the rest goes on.
 */
#pragma once

#include <time.h>

#include "recorder/events/pipeline.h"
#include "recorder/kernel/kernel_config.h"
#include "recorder/kernel/kernel_queue.h"

struct kernel;

/* Only checks the options, which must outlive it. It must be freed even on failure. */
struct error *kernel_new(const struct kernel_config *options, struct pattern_style style,
			 struct pipeline *pipeline, struct notices *notices, struct kernel **out);
void kernel_free(struct kernel *kernel);

struct kernel_target {
	const struct ids *pids; /* only kernel_start() reads them */
	bool is_running;        /* otherwise the only one waits to call exec */
	clockid_t clock;
	const char *symbol_directory;
};

/* Once the catalog has its sinks, and while the recorder has one thread only. */
void kernel_start(struct kernel *kernel, const struct kernel_target *target);

bool kernel_takes_samples(const struct kernel *kernel);

/* A process of that session has loaded a module, and waits for its plan. */
void kernel_note_module(struct kernel *kernel, const struct module_file *module, uint32_t pid,
			uint32_t session);

/* Fills the mailboxes up to `time`, or up to the present if that is earlier. */
void kernel_catch_up(struct kernel *kernel, uint64_t time);

/* A thread's queue, for whoever reads its calls; or NULL. */
struct kernel_queue *kernel_claim(struct kernel *kernel, uint32_t pid, uint32_t tid);
void kernel_give_back(struct kernel_queue *queue);

/* Looks after the threads that make no calls. Any that made one before `time` has been claimed. */
void kernel_sweep(struct kernel *kernel, uint64_t time);

/* Stores what is left, once every claim is given back, and leaves the machine as it was found. */
void kernel_stop(struct kernel *kernel);
