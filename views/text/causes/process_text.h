/* process_text: writes what is known of a process, alike in every view. All of it is safe to print.
 */
#pragma once

#include "trace/process.h"
#include "trace/recording.h"
#include "utils/text.h"

/* As a shell would need it. */
void shell_word_text(struct bytes *text, const char *word);

/* "1.234 ms", without padding. */
void short_duration_text(struct bytes *text, uint64_t ns);

/* "SIGSEGV", or "signal 40". */
void signal_name_text(struct bytes *text, int number);

/* Its command line or, without one, the path of its program. */
void process_command_text(struct bytes *text, const struct catalog *catalog,
			  const struct recorded_process *process);

/* "exit 0", "SIGKILL", "ended" if that is all that is known, or "running". */
void process_status_text(struct bytes *text, const struct recorded_process *process);

/* Since the first process started. */
uint64_t process_start_offset(const struct catalog *catalog,
			      const struct recorded_process *process);

/* "parent 100, started at 1.234 ms, exit 0" */
void process_facts_text(struct bytes *text, const struct recording *recording,
			const struct recorded_process *process);

/* The members of a JSON object, each after a comma. */
void process_json_members(struct bytes *text, const struct recording *recording,
			  const struct recorded_process *process);

/* The columns Parent, Start, Status and Command, as text or as CSV. NULL gives their headings. */
void process_columns_text(struct bytes *text, const struct recording *recording,
			  const struct recorded_process *process, bool as_csv);

/* A table of all processes; nothing if the recording lists none. */
void process_table_text(struct bytes *text, const struct recording *recording);
