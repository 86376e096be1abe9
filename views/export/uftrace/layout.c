#include "views/export/uftrace/layout.h"

#include <inttypes.h>

#include "trace/process.h"
#include "trace/uftrace/format.h"
#include "utils/clock.h"
#include "utils/text.h"
#include "views/export/uftrace/info.h"

#define FIRST_ADDRESS 0x10000000
#define MODULE_ALIGNMENT 0x1000
#define LARGEST_SIZE (1 << 24)

/* Its files have one entry a line, and its maps end a path at a space. */
static char *plain_path(const char *path)
{
	auto_free char *escaped = text_escaped(path);

	for (char *at = escaped; *at; at++)
		*at = strchr(" \"[]", *at) ? '_' : *at;
	return xasprintf("%s%s", *escaped == '/' ? "" : "/", escaped);
}

static uint64_t size_of(const struct function *function)
{
	return MAX(MIN(function->size, LARGEST_SIZE), 1);
}

void layout_make(const struct recording *recording, struct layout *out)
{
	const struct catalog *catalog = &recording->catalog;
	uint64_t address = FIRST_ADDRESS;
	struct map uses = {};

	*out = (struct layout){ recording,
				xcalloc(catalog->functions.count, sizeof(*out->functions)),
				.modules = xcalloc(catalog->modules.count, sizeof(*out->modules)) };
	for (uint32_t id = 0; id < catalog->functions.count; id++)
		vec_push(&out->modules[catalog->functions.items[id].module].functions, id);
	for (size_t id = 0; id < catalog->modules.count; id++) {
		struct placed_module *module = &out->modules[id];
		auto_free char *path = plain_path(catalog->modules.items[id].path);
		const char *name = path_base(path);
		bool is_taken = (*map_insert(&uses, hash_bytes(name, strlen(name))))++;

		module->path = is_taken ? xasprintf("%s~%zu", path, id) : take_pointer(path);
		module->start = address;
		address += MODULE_ALIGNMENT;
		vec_for_each(function, &module->functions) {
			out->functions[*function].address = address;
			address += size_of(recording_function(recording, *function));
		}
		address = module->end = align_up(address + 1, MODULE_ALIGNMENT);
	}
	map_free(&uses);
}

void layout_free(struct layout *layout)
{
	const struct catalog *catalog = &layout->recording->catalog;

	for (size_t id = 0; id < catalog->functions.count; id++) {
		free(layout->functions[id].specs[0]);
		free(layout->functions[id].specs[1]);
	}
	for (size_t id = 0; id < catalog->modules.count; id++) {
		free(layout->modules[id].path);
		vec_free(&layout->modules[id].functions);
	}
	free(layout->functions);
	free(layout->modules);
}

static void add_details(struct bytes *text, const struct function *function,
			const struct placed_function *placed, uint64_t offset)
{
	if (!function_source(function)->path && !placed->specs[0] && !placed->specs[1])
		return;
	text_printf(text, "F: %" PRIx64 " %s\n", offset, function_safe_title(function));
	if (function_source(function)->path) {
		text_printf(text, "L: %u ", function_source(function)->line);
		text_add_escaped(text, function_source(function)->short_path);
		text_add_char(text, '\n');
	}
	for (size_t i = 0; i < 2; i++) {
		if (placed->specs[i])
			text_printf(text, "%c: %s\n", "AR"[i], placed -> specs[i]);
	}
}

/* Symbols have no sizes, for version 0.13 cannot read those. */
static void write_tables(const struct layout *layout, const struct placed_module *module,
			 struct file_set *files)
{
	auto_vec struct bytes symbols = {};
	auto_vec struct bytes details = {};
	uint64_t end = 0;

	text_printf(&symbols, "# symbols: %zu\n# path name: %s\n", module->functions.count,
		    module->path);
	text_printf(&details, "# path name: %s\n", module->path);
	vec_for_each(id, &module->functions) {
		const struct function *function = recording_function(layout->recording, *id);
		uint64_t offset = layout->functions[*id].address - module->start;

		text_printf(&symbols, "%016" PRIx64 " %c ", offset,
			    function->is_library_call ? 'P' : 'T');
		text_add_escaped(&symbols, *function->symbol ? function->symbol : function->name);
		text_add_char(&symbols, '\n');
		add_details(&details, function, &layout->functions[*id], offset);
		end = offset + size_of(function);
	}
	text_printf(&symbols, "%016" PRIx64 " ? __sym_end\n", end);
	file_set_add(files, file_set_find(files, "%s.sym", path_base(module->path)), &symbols);
	file_set_add(files, file_set_find(files, "%s.dbg", path_base(module->path)), &details);
}

static void write_map(const struct layout *layout, size_t session, struct file_set *files)
{
	auto_vec struct bytes text = {};

	for (size_t id = 0; id < layout->recording->catalog.modules.count; id++) {
		const struct placed_module *module = &layout->modules[id];

		text_printf(&text, "%" PRIx64 "-%" PRIx64 " r-xp 00000000 00:00 0          %s\n",
			    module->start, module->end, module->path);
	}
	text_add(&text, "7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0          [stack]\n");
	file_set_add(files, file_set_find(files, "sid-%016zx.map", session + 1), &text);
}

static void begin_task_line(struct bytes *text, const char *kind, uint64_t time)
{
	text_printf(text, "%s timestamp=%" PRIu64 ".%09" PRIu64, kind, time / NS_PER_SECOND,
		    time % NS_PER_SECOND);
}

enum announcement {
	NOT_ANNOUNCED,
	ANNOUNCED,
	ANNOUNCED_BY_THREAD
};

/* uftrace finds a thread's symbols through its process, so the fork must come first. */
static void write_task(struct bytes *text, const struct catalog *catalog, const struct task *task,
		       uint64_t time, uint64_t *announcement)
{
	const struct recorded_process *process = process_of(catalog, task);
	uint32_t parent_pid = task->parent_pid ?: process ? process->parent_pid : 0;

	if (task->is_forked ? *announcement != ANNOUNCED_BY_THREAD
			    : *announcement == NOT_ANNOUNCED && parent_pid) {
		begin_task_line(text, "FORK", time);
		text_printf(text, " pid=%u ppid=%u\n", task->pid, parent_pid);
		*announcement = ANNOUNCED_BY_THREAD;
	}
	if (task->is_forked) {
		*announcement = ANNOUNCED;
		return;
	}
	begin_task_line(text, "TASK", time);
	text_printf(text, " tid=%u pid=%u\n", layout_tid(catalog, task), task->pid);
}

static void write_tasks(const struct layout *layout, struct file_set *files)
{
	const struct catalog *catalog = &layout->recording->catalog;
	auto_free bool *is_written = xcalloc(catalog->sessions.count + 1, sizeof(bool));
	auto_cleanup(map_free) struct map announcements = {}; /* by pid */
	auto_vec struct bytes text = {};

	vec_for_each(task, &catalog->tasks) {
		const struct session *session = &catalog->sessions.items[task->session];
		uint64_t *announcement = map_insert(&announcements, task->pid);
		uint64_t time = task->chunks.count ? MIN(task->start_time,
							 task->chunks.items[0].index.first_time)
						   : task->start_time;

		if (!is_written[task->session]) {
			auto_free char *path = plain_path(session->executable);

			begin_task_line(&text, "SESS", MIN(session->time, time));
			text_printf(&text, " pid=%u sid=%016x exename=\"%s\"\n", session->pid,
				    task->session + 1, path);
			write_map(layout, task->session, files);
			is_written[task->session] = true;
			*announcement = ANNOUNCED;
		}
		write_task(&text, catalog, task, time, announcement);
	}
	file_set_add(files, file_set_find(files, "task.txt"), &text);
}

static void write_probes(const struct catalog *catalog, struct file_set *files)
{
	auto_vec struct bytes text = {};

	for (size_t type = 0; type <= catalog->events.count; type++) {
		auto_free char *name =
			text_escaped(type < catalog->events.count ? catalog->events.items[type].name
								  : "task:end");

		for (char *at = name; *at; at++)
			*at = *at == ' ' ? '_' : *at;
		text_printf(&text, "EVENT: %zu %s%s\n", UFTRACE_FIRST_PROBE + type,
			    strchr(name, ':') ? "" : "calltrail:", name);
	}
	file_set_add(files, file_set_find(files, "events.txt"), &text);
}

void layout_write(const struct layout *layout, struct file_set *files)
{
	const struct catalog *catalog = &layout->recording->catalog;
	auto_free char *executable = plain_path(catalog_fact(catalog, "exename") ?: "program");
	auto_vec struct bytes info = {};
	uint64_t features = UFTRACE_PLTHOOK | UFTRACE_TASK_SESSION | UFTRACE_SYM_REL_ADDR |
			    UFTRACE_MAX_STACK | UFTRACE_AUTO_ARGS | UFTRACE_DEBUG_INFO |
			    (layout->has_kernel_events ? UFTRACE_PERF_EVENT : 0) |
			    (layout->has_probes ? UFTRACE_EVENT : 0);

	for (size_t id = 0; id < catalog->functions.count; id++) {
		if (layout->functions[id].specs[0] || layout->functions[id].specs[1])
			features |= UFTRACE_ARGUMENT | UFTRACE_RETVAL;
	}
	for (size_t id = 0; id < catalog->modules.count; id++)
		write_tables(layout, &layout->modules[id], files);
	write_tasks(layout, files);
	if (layout->has_probes)
		write_probes(catalog, files);
	uftrace_info_write(&info, catalog, executable, features);
	file_set_add(files, file_set_find(files, "info"), &info);
	file_set_find(files, "default.opts");
}
