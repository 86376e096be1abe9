#include "views/text/causes/process_text.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "views/text/table.h"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

void shell_word_text(struct bytes *text, const char *word)
{
	auto_free char *escaped = text_escaped(word);
	bool is_plain = *word && !word[strspn(word, PLAIN_LETTERS)];

	text_add(text, is_plain ? "" : "'");
	for (const char *at = escaped; *at; at++) {
		text_add_char(text, *at);
		text_add(text, *at == '\'' ? "\\''" : "");
	}
	text_add(text, is_plain ? "" : "'");
}

void short_duration_text(struct bytes *text, uint64_t ns)
{
	struct output padded = {};

	output_duration(&padded, ns);
	text_add(text, ns ? "" : "0");
	for (size_t i = 0; i < padded.text.count; i++)
		if (padded.text.items[i] != ' ' || (i && padded.text.items[i - 1] != ' '))
			text_add_char(text, (char)padded.text.items[i]);
	vec_free(&padded.text);
}

void signal_name_text(struct bytes *text, int number)
{
#define NAMED(name) [name] = #name
	static const char *const names[] = {
		NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
		NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
		NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
		NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGPROF), NAMED(SIGSYS),
	};

	if ((size_t)number < ARRAY_SIZE(names) && names[number])
		text_add(text, names[number]);
	else
		text_printf(text, "signal %d", number);
}

void process_command_text(struct bytes *text, const struct catalog *catalog,
			  const struct recorded_process *process)
{
	const struct words *words = process_command(catalog, process);

	if (!words->count)
		text_add_escaped(text, catalog->sessions.items[process->session].executable);
	vec_for_each(word, words) {
		text_add(text, word == words->items ? "" : " ");
		shell_word_text(text, *word);
	}
}

void process_status_text(struct bytes *text, const struct recorded_process *process)
{
	if (process->status == NO_STATUS)
		text_add(text, process->end_time ? "ended" : "running");
	else if (WIFSIGNALED(process->status))
		signal_name_text(text, WTERMSIG(process->status));
	else
		text_printf(text, "exit %d", WEXITSTATUS(process->status));
}

uint64_t process_start_offset(const struct catalog *catalog, const struct recorded_process *process)
{
	return process->start_time -
	       MIN(catalog->processes.items[0].start_time, process->start_time);
}

static bool has_start(const struct recording *recording, const struct recorded_process *process)
{
	return !process->was_running && !recording->has_no_times;
}

void process_facts_text(struct bytes *text, const struct recording *recording,
			const struct recorded_process *process)
{
	if (process->parent_pid)
		text_printf(text, "parent %u, ", process->parent_pid);
	if (has_start(recording, process)) {
		text_add(text, "started at ");
		short_duration_text(text, process_start_offset(&recording->catalog, process));
		text_add(text, ", ");
	}
	process_status_text(text, process);
}

static void add_json_number(struct bytes *text, const char *key, bool is_known, uint64_t number)
{
	text_printf(text, is_known ? ", \"%s\": %" PRIu64 : ", \"%s\": null", key, number);
}

void process_json_members(struct bytes *text, const struct recording *recording,
			  const struct recorded_process *process)
{
	const struct catalog *catalog = &recording->catalog;
	const struct words *words = process_command(catalog, process);
	bool has_status = process->status != NO_STATUS;

	add_json_number(text, "parent_pid", process->parent_pid, process->parent_pid);
	add_json_number(text, "start_ns", has_start(recording, process),
			process_start_offset(catalog, process));
	add_json_number(text, "elapsed_ns", has_start(recording, process) && process->end_time,
			process->end_time - process->start_time);
	text_add(text, ", \"status\": \"");
	process_status_text(text, process);
	text_add_char(text, '"');
	add_json_number(text, "exit_code", has_status && !WIFSIGNALED(process->status),
			(uint64_t)WEXITSTATUS(process->status));
	add_json_number(text, "signal", has_status && WIFSIGNALED(process->status),
			(uint64_t)WTERMSIG(process->status));
	text_add(text, ", \"executable\": ");
	text_add_json(text, catalog->sessions.items[process->session].executable);
	text_add(text, words->count ? ", \"command\": [" : ", \"command\": null");
	vec_for_each(word, words) {
		text_add_json(text, *word);
		text_add(text, word == &vec_last(words) ? "]" : ", ");
	}
}

void process_columns_text(struct bytes *text, const struct recording *recording,
			  const struct recorded_process *process, bool as_csv)
{
	const char *const layout = as_csv ? ",%s,%s,%s," : "  %7s  %10s  %-8s  ";
	auto_vec struct bytes parent = {}, start = {}, status = {}, command = {};

	if (!process) {
		text_printf(text, layout, "Parent", "Start", "Status");
		return text_add(text, "Command");
	}

	uint64_t offset = process_start_offset(&recording->catalog, process);

	if (process->parent_pid)
		text_add_decimal(&parent, process->parent_pid, 0);
	if (has_start(recording, process) && as_csv)
		text_add_decimal(&start, offset, 0);
	else if (has_start(recording, process))
		short_duration_text(&start, offset);
	process_status_text(&status, process);
	process_command_text(&command, &recording->catalog, process);
	text_printf(text, layout, text_string(&parent), text_string(&start), text_string(&status));
	(as_csv ? csv_add_text : text_add)(text, text_string(&command));
}

void process_table_text(struct bytes *text, const struct recording *recording)
{
	if (!recording->catalog.processes.count)
		return;
	text_add(text, "\n#     PID");
	process_columns_text(text, recording, NULL, false);
	vec_for_each(process, &recording->catalog.processes) {
		text_printf(text, "\n%9u", process->pid);
		process_columns_text(text, recording, process, false);
	}
	text_add_char(text, '\n');
}
