#include "views/text/info/info_text.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "trace/call_cost.h"
#include "trace/naming.h"
#include "utils/clock.h"
#include "utils/text.h"

struct fact_writer {
	struct bytes *text;
	const struct catalog *catalog;
	const char *prefix;
};

static void add_line(const struct fact_writer *writer, const char *title, const char *value)
{
	text_printf(writer->text, "%s%-20s: ", writer->prefix, title);
	text_add_escaped(writer->text, value);
	text_add_char(writer->text, '\n');
}

PRINTF_LIKE(3, 4)
static void add_formatted(const struct fact_writer *writer, const char *title, const char *format,
			  ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *value = xvasprintf(format, args);

	va_end(args);
	add_line(writer, title, value);
}

static void add_fact(const struct fact_writer *writer, const char *title, const char *key,
		     const char *unit)
{
	const char *value = catalog_fact(writer->catalog, key);

	if (value && *value)
		add_formatted(writer, title, "%s%s", value, unit);
}

static void add_pair(const struct fact_writer *writer, const char *title, const char *first_key,
		     const char *second_key, const char *legend)
{
	const char *first = catalog_fact(writer->catalog, first_key);
	const char *second = catalog_fact(writer->catalog, second_key);

	if (first && second)
		add_formatted(writer, title, "%s / %s (%s)", first, second, legend);
}

static void add_memory(const struct fact_writer *writer)
{
	static const char *const units[] = { "KB", "MB", "GB", "TB" };
	double free_size = (double)catalog_number(writer->catalog, "memory_free_kb");
	double total = (double)catalog_number(writer->catalog, "memory_total_kb");
	size_t unit = 0;

	if (total <= 0)
		return;
	for (; total >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++) {
		total /= 1024;
		free_size /= 1024;
	}
	add_formatted(writer, "memory info", "%.1f / %.1f %s (free / total)", free_size, total,
		      units[unit]);
}

static void add_machine(const struct fact_writer *writer, bool with_load)
{
	const char *distro = catalog_fact(writer->catalog, "distro");

	add_fact(writer, "cpu info", "cpu_model", "");
	add_pair(writer, "number of cpus", "cpu_online", "cpu_possible", "online / possible");
	add_memory(writer);
	if (with_load)
		add_fact(writer, "system load", "load", " (1 / 5 / 15 min)");
	add_fact(writer, "kernel version", "kernel", "");
	add_fact(writer, "hostname", "hostname", "");
	if (distro)
		add_formatted(writer, "distro", *distro == '"' ? "%s" : "\"%s\"", distro);
	add_fact(writer, "perf_event_paranoid", "perf_event_paranoid", "");
	add_fact(writer, "kptr_restrict", "kptr_restrict", "");
}

void info_text_machine(struct bytes *text, const struct catalog *catalog)
{
	add_machine(&(struct fact_writer){ text, catalog, "" }, false);
}

static void add_task_list(const struct fact_writer *writer)
{
	auto_vec struct bytes list = {};
	size_t count = 0, goroutines = 0;

	catalog_for_each_thread(task, writer->catalog) {
		if (task->is_goroutine)
			goroutines++;
		else
			text_printf(&list, "%s%u(%s)", count++ ? ", " : "", task->tid,
				    catalog_last_task(writer->catalog, task)->name);
	}
	if (goroutines)
		text_printf(&list, "%s%zu goroutine%s", count ? ", " : "", goroutines,
			    goroutines == 1 ? "" : "s");
	add_formatted(writer, "number of tasks", "%zu", count + goroutines);
	add_line(writer, "task list", text_string(&list));
}

static void add_exit_status(const struct fact_writer *writer)
{
	int status = (int)catalog_number(writer->catalog, "exit_status");

	if (!catalog_fact(writer->catalog, "exit_status"))
		return;
	if (WIFEXITED(status))
		add_formatted(writer, "exit status", "exited with code: %d", WEXITSTATUS(status));
	else if (WIFSIGNALED(status))
		add_formatted(writer, "exit status", "terminated by signal: %d (%s)",
			      WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		add_formatted(writer, "exit status", "unknown exit status: %d", status);
}

static void add_usage(const struct fact_writer *writer)
{
	const struct catalog *catalog = writer->catalog;
	uint64_t elapsed = (uint64_t)catalog_number(catalog, "elapsed_ns");

	if (catalog_fact(catalog, "elapsed_ns"))
		add_formatted(writer, "elapsed time", "%" PRIu64 ".%09" PRIu64 " sec",
			      elapsed / NS_PER_SECOND, elapsed % NS_PER_SECOND);
	if (catalog_fact(catalog, "system_ns"))
		add_formatted(writer, "cpu time", "%.3f / %.3f sec (sys / user)",
			      (double)catalog_number(catalog, "system_ns") / 1e9,
			      (double)catalog_number(catalog, "user_ns") / 1e9);
	add_pair(writer, "context switch", "voluntary_switches", "involuntary_switches",
		 "voluntary / involuntary");
	add_fact(writer, "max rss", "max_rss_kb", " KB");
	add_pair(writer, "page fault", "major_faults", "minor_faults", "major / minor");
	add_pair(writer, "disk iops", "read_iops", "write_iops", "read / write");
}

static void add_process(const struct fact_writer *writer)
{
	const char *auto_args = catalog_fact(writer->catalog, "auto_args") ?: "";

	add_task_list(writer);
	add_fact(writer, "exe image", "exename", "");
	add_fact(writer, "build id", "build_id", "");
	add_fact(writer, "arguments", "argspec", "");
	add_fact(writer, "return values", "retspec", "");
	if (strcmp(auto_args, "1") == 0 || strcmp(auto_args, "true") == 0)
		add_line(writer, "auto-args", "true");
	add_fact(writer, "pattern", "pattern_type", "");
	add_exit_status(writer);
	add_usage(writer);
}

uint64_t info_count_calls(const struct catalog *catalog)
{
	uint64_t calls = 0;

	vec_for_each(task, &catalog->tasks) {
		vec_for_each(chunk, &task->chunks)
			calls += chunk->index.calls;
	}
	return calls;
}

const char *info_state(const struct recording *recording, const struct walk_losses *losses)
{
	if (recording->damage || (losses && losses->damaged_chunks))
		return "damaged";
	return recording->is_cut_short ? "cut short" : "complete";
}

static void add_left_out(const struct fact_writer *writer)
{
	const struct catalog *catalog = writer->catalog;

	if (catalog->left_out.count)
		add_formatted(writer, "functions left out", "%zu", catalog->left_out.count);
	vec_for_each(function, &catalog->left_out) {
		const struct module *module = &catalog->modules.items[function->module];
		auto_free char *name =
			naming_show(function->name, module, function->address, DEMANGLE_SIMPLE);
		auto_free char *line =
			xasprintf("%s (%s): %s", name, path_base(module->path), function->reason);

		text_add(writer->text, "#   ");
		text_add_escaped(writer->text, line);
		text_add_char(writer->text, '\n');
	}
}

static void add_trace(const struct fact_writer *writer, const struct recording *recording,
		      const struct walk_losses *losses, uint64_t counted_calls)
{
	add_line(writer, "recording", info_state(recording, losses));
	add_fact(writer, "recording id", "recording_id", "");
	add_fact(writer, "clock", "clock", "");
	add_formatted(writer, "number of calls", "%" PRIu64,
		      info_count_calls(writer->catalog) + counted_calls);
	if (counted_calls)
		add_formatted(writer, "calls only counted", "%" PRIu64, counted_calls);
	add_fact(writer, "cost of a call", CALL_COST_FACT, " ns");
	if (catalog_number(writer->catalog, "time_filter_ns"))
		add_fact(writer, "time filter", "time_filter_ns", " ns");
	add_pair(writer, "functions", "patched_functions", "selected_functions",
		 "patched / selected");
	if (catalog_fact(writer->catalog, "attach_pause_ns"))
		add_formatted(writer, "pauses", "%.2f / %.2f ms (attaching / detaching)",
			      (double)catalog_number(writer->catalog, "attach_pause_ns") / 1e6,
			      (double)catalog_number(writer->catalog, "detach_pause_ns") / 1e6);
	if (catalog_fact(writer->catalog, WAITED_FACT))
		add_formatted(writer, "waits for calltrail", "%.2f ms",
			      (double)catalog_number(writer->catalog, WAITED_FACT) / 1e6);
	if (losses && losses->lost_records)
		add_formatted(writer, "lost events", "%" PRIu64, losses->lost_records);
	vec_for_each(gap, &writer->catalog->gaps)
		add_line(writer, "missing", gap->text);
	add_left_out(writer);
}

static void add_heading(struct bytes *text, const char *heading)
{
	text_printf(text, "# %s\n# ", heading);
	text_repeat(text, '=', strlen(heading));
	text_add_char(text, '\n');
}

static void add_note(struct bytes *text, const char *note)
{
	text_add(text, "#\n");
	add_heading(text, "extra note information");
	while (*note) {
		size_t length = strcspn(note, "\n");

		text_add_escaped_bytes(text, note, length);
		text_add_char(text, '\n');
		note += length + (note[length] != '\0');
	}
}

void info_text(struct bytes *text, const struct recording *recording,
	       const struct walk_losses *losses, uint64_t counted_calls)
{
	const struct fact_writer writer = { text, &recording->catalog, "# " };
	const char *note = catalog_fact(writer.catalog, "note");

	add_heading(text, "system information");
	add_fact(&writer, "program version", "version", "");
	add_fact(&writer, "recorded on", "record_date", "");
	add_fact(&writer, "cmdline", "cmdline", "");
	add_machine(&writer, true);
	text_add(text, "#\n");
	add_heading(text, "process information");
	add_process(&writer);
	if (!recording->conventions.info.omits_trace_section) {
		text_add(text, "#\n");
		add_heading(text, "trace information");
		add_trace(&writer, recording, losses, counted_calls);
	}
	if (note)
		add_note(text, note);
	text_add_char(text, '\n');
}

uint64_t info_thread_data_size(const struct catalog *catalog, const struct task *thread)
{
	uint64_t size = thread->data_size;

	while (thread->successor != NO_TASK) {
		thread = &catalog->tasks.items[thread->successor];
		size += thread->data_size;
	}
	return size;
}

void info_text_tasks(struct bytes *text, const struct catalog *catalog)
{
	text_add(text, "#         TIMESTAMP       FLAGS     TID     TASK              DATA SIZE\n");
	catalog_for_each_thread(task, catalog) {
		const struct task *last = catalog_last_task(catalog, task);
		bool is_process = task->pid == task->tid;
		bool has_session = is_process && (last != task || !task->is_forked);
		uint64_t size = info_thread_data_size(catalog, task);
		auto_free char *name = text_escaped(last->name);

		text_printf(text,
			    "%14" PRIu64 ".%09" PRIu64 "  %c%c     [%7u]  %-16s %6" PRIu64
			    ".%03" PRIu64 " MB\n",
			    task->start_time / NS_PER_SECOND, task->start_time % NS_PER_SECOND,
			    is_process ? 'F' : ' ', has_session ? 'S' : ' ', task->tid, name,
			    size >> 20, MIN((size >> 10) % 1024, 999));
	}
}
