/* info_text: writes the output of `info` as text that is safe to print. The TUI shows it too. */
#pragma once

#include "analysis/walk.h"
#include "utils/bytes.h"

/* Lines that are safe to print. `losses` is NULL until a walk has found the last two. */
void info_text(struct bytes *text, const struct recording *recording,
	       const struct walk_losses *losses, uint64_t counted_calls);

/* The lines about a machine, from the facts of a catalog. */
void info_text_machine(struct bytes *text, const struct catalog *catalog);

/* A table of the threads. */
void info_text_tasks(struct bytes *text, const struct catalog *catalog);

/* Those that have an entry, and so not those that were only counted. */
uint64_t info_count_calls(const struct catalog *catalog);

uint64_t info_thread_data_size(const struct catalog *catalog, const struct task *thread);

/* "complete", "cut short" or "damaged". */
const char *info_state(const struct recording *recording, const struct walk_losses *losses);
