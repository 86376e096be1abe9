#include "trace/recording.h"

#include "trace/sample.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "trace/counts.h"
#include "trace/format/store_reader.h"
#include "trace/inlined_functions.h"
#include "trace/naming.h"
#include "trace/uftrace/format.h"
#include "trace/uftrace/import.h"
#include "utils/map.h"
#include "utils/text.h"

static bool has_file(const char *directory, const char *name)
{
	auto_free char *path = xasprintf("%s/%s", directory, name);

	return access(path, F_OK) == 0;
}

/* The one file of a recording may stand for its directory. */
static bool is_bare_store(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[sizeof(STORE_MAGIC)];

	return fd >= 0 && pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, STORE_MAGIC, sizeof(magic));
}

bool recording_exists(const char *directory)
{
	return has_file(directory, STORE_FILE_NAME) ||
	       (has_file(directory, "info") && has_file(directory, "task.txt"));
}

static struct error *explain_absence(const char *directory)
{
	struct stat status;

	if (stat(directory, &status) != 0) {
		if (errno != ENOENT)
			return error_errno("cannot open %s", directory);
		return error_new("cannot find a recording: %s does not exist; make one with "
				 "`calltrail record`, or name another with -d",
				 directory);
	}
	if (!S_ISDIR(status.st_mode))
		return error_new("%s is not a directory; a recording is one", directory);
	if (access(directory, R_OK | X_OK) != 0)
		return error_errno("cannot open %s", directory);
	return error_new("%s is not a recording: it has neither %s nor uftrace's info file",
			 directory, STORE_FILE_NAME);
}

/* The same thread is a new task after exec. A tid that is merely used again is a new thread. */
static void link_tasks(struct catalog *catalog)
{
	struct map latest_by_tid = {};

	for (uint32_t id = 0; id < catalog->tasks.count; id++) {
		struct task *task = &catalog->tasks.items[id];

		if (task->is_goroutine)
			continue;

		uint64_t *latest = map_insert(&latest_by_tid, task->tid);
		struct task *earlier = *latest ? &catalog->tasks.items[*latest - 1] : NULL;

		if (earlier && earlier->pid == task->pid && earlier->session != task->session &&
		    !task->is_forked) {
			earlier->successor = id;
			task->thread = earlier->thread;
		}
		*latest = id + 1;
	}
	map_free(&latest_by_tid);
}

static void name_tasks(struct catalog *catalog)
{
	bool has_name_events = false;

	vec_for_each(event, &catalog->events)
		has_name_events |= event->role == EVENT_TASK_NAME;
	vec_for_each(task, &catalog->tasks) {
		if (!*task->name) {
			free(task->name);
			task->name = xstrdup(
				path_base(catalog->sessions.items[task->session].executable));
		}
		if (!has_name_events || !*task->first_name) {
			free(task->first_name);
			task->first_name = xstrdup(task->name);
		}
	}
}

static void add_up_data_sizes(struct catalog *catalog)
{
	vec_for_each(task, &catalog->tasks) {
		vec_for_each(chunk, &task->chunks)
			task->data_size += chunk->body_size;
	}
}

static void add_stand_ins(struct recording *recording)
{
	struct catalog *catalog = &recording->catalog;
	uint32_t events = catalog_add_module(catalog, "[event]", "");
	uint32_t unknown = catalog_add_module(catalog, "[unknown]", "");

	recording->switched_out =
		catalog_add_function(catalog, events, UFTRACE_SWITCH_OUT, SWITCHED_OUT_NAME);
	recording->preempted =
		catalog_add_function(catalog, events, UFTRACE_PREEMPTED, PREEMPTED_NAME);
	recording->parked = catalog_add_function(catalog, events, 0, PARKED_NAME);
	recording->waited = catalog_add_function(catalog, events, 0, WAITED_NAME);
	recording->unknown_function =
		catalog_add_function(catalog, unknown, 0, UNKNOWN_FUNCTION_NAME);
}

static struct error *read_store(struct recording *recording)
{
	auto_free char *path = is_bare_store(recording->directory)
				       ? xstrdup(recording->directory)
				       : xasprintf("%s/%s", recording->directory, STORE_FILE_NAME);

	recording->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (recording->fd < 0)
		return error_errno("cannot open %s", path);
	return store_read(recording, path);
}

static struct error *open_store(struct recording *recording,
				const struct recording_options *options)
{
	struct error *err = read_store(recording);

	if (err)
		return err;
	recording->tracer = "calltrail";
	recording->can_have_call_cost = true;
	name_tasks(&recording->catalog);
	add_up_data_sizes(&recording->catalog);
	naming_complete(&recording->catalog, options);
	if (options->wants_inlined)
		inlined_functions_add(&recording->catalog, options->symbol_directory);
	naming_shorten_sources(&recording->catalog);
	add_stand_ins(recording);
	naming_name_functions(&recording->catalog, options->demangle, true);
	return NULL;
}

static struct error *open_uftrace(struct recording *recording,
				  const struct recording_options *options)
{
	add_stand_ins(recording);
	return uftrace_import(recording, options);
}

static void measure(struct recording *recording)
{
	vec_for_each(task, &recording->catalog.tasks) {
		vec_for_each(chunk, &task->chunks) {
			if (!recording->record_count ||
			    chunk->index.first_time < recording->first_time)
				recording->first_time = chunk->index.first_time;
			recording->last_time = MAX(recording->last_time, chunk->index.last_time);
			recording->record_count += chunk->index.records;
		}
	}
	recording->range_origin = recording->range_origin ?: recording->first_time;
}

void recording_read_facts(struct recording *recording)
{
	recording->has_no_times = !strcmp(catalog_fact(&recording->catalog, "clock") ?: "", "none");
	recording->has_only_counts = catalog_fact(&recording->catalog, ONLY_COUNTS_FACT);
	recording->has_only_samples = catalog_fact(&recording->catalog, ONLY_SAMPLES_FACT);
}

bool recording_has_fact(const char *directory, const char *name)
{
	auto_recording struct recording *recording = xcalloc(1, sizeof(*recording));

	recording->directory = xstrdup(directory);
	error_free(read_store(recording));
	return catalog_fact(&recording->catalog, name);
}

struct error *recording_open(const char *directory, const struct recording_options *options,
			     struct recording **out)
{
	auto_recording struct recording *recording = xcalloc(1, sizeof(*recording));
	struct error *err;

	recording->fd = -1;
	recording->directory = xstrdup(directory);
	if (has_file(directory, STORE_FILE_NAME) || is_bare_store(directory))
		err = open_store(recording, options);
	else if (has_file(directory, "info"))
		err = open_uftrace(recording, options);
	else
		err = explain_absence(directory);
	if (err)
		return err;
	link_tasks(&recording->catalog);
	catalog_sort_mappings(&recording->catalog);
	measure(recording);
	recording_read_facts(recording);
	*out = take_pointer(recording);
	return NULL;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	cleanup_close(&recording->fd);
	catalog_free(&recording->catalog);
	vec_for_each(symbol, &recording->idle_symbols)
		free(symbol->symbol);
	vec_free(&recording->idle_symbols);
	free(recording->directory);
	free(recording->cut_file);
	free(recording->damage);
	free(recording);
}
