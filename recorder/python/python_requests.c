#include "recorder/python/python_requests.h"

#include "binary/process/process.h"
#include "recorder/events/lifetimes.h"
#include "recorder/events/rounds.h"
#include "utils/text.h"

/* What an untimed call adds with a profile function. 3.11 also loses its specialised code. */
#define REPORT_NS 60
#define REPORT_NS_OF_3_11 130

void python_note_module(const struct module_file *module, struct notices *notices)
{
	struct python_build build = module->python;
	const struct plan_patch *patches = (const void *)module->own_patches.items;
	bool is_tapped = false;

	for (size_t i = 0; build.is_known && i < module->own_patches.count / sizeof(*patches); i++)
		is_tapped |= patches[i].tap == TAP_PYTHON_RUNS;
	if (!build.major || is_tapped)
		return;

	auto_free char *version = build.minor ? xasprintf("%u.%u", build.major, build.minor)
					      : xstrdup("older than 3.9");

	notices_gap(notices, 1, "Python's own functions are not traced: %s is Python %s, %s",
		    path_base(module->path), version,
		    build.is_known
			    ? "but cannot be hooked"
			    : "and calltrail knows only the usual builds of " PYTHON_VERSIONS);
}

struct module_file *python_of_image(const struct image *image)
{
	vec_for_each(map, &image->maps)
		if (map->module->python.is_known)
			return map->module;
	return NULL;
}

static struct module_file *find_interpreter(const struct module_files *files, uint64_t number)
{
	return number < files->all.count ? files->all.items[number] : NULL;
}

static void answer_setup(const struct python_functions *functions, const struct module_files *files,
			 struct cursor request, struct bytes *reply)
{
	const struct module_file *module = find_interpreter(files, cursor_uint(&request, 8));
	const struct planner *planner = functions->planner;
	struct tracees *tracees = functions->tracees;

	if (!module)
		return;

	struct python_build build = module->python;
	double percent = functions->overhead_percent;
	const struct python_setup setup = {
		.minor_version = build.is_known ? build.minor : 0,
		.string_size = (uint32_t)arguments_string_size(tracees->pipeline->arguments),
		.budget_millionths = build.minor < FIRST_WITH_MONITORING
					     ? (uint32_t)(1e6 * percent / (100 + percent))
					     : 0,
		.report_ns = build.minor == 11 ? REPORT_NS_OF_3_11 : REPORT_NS,
		.is_free_threaded = build.is_free_threaded,
		.is_attached = tracees->is_attached,
		.shows_library_calls = planner->traces_library_calls,
		.shows_library_inside =
			planner->traces_library_calls && planner->nests_library_calls,
		.asks_of_each_function = selection_concerns_interpreted(planner->selection),
		.counters_per_function = (uint8_t)modes_counters_per_function(&planner->modes),
		.counts_always = planner->modes.counting == COUNT_ALWAYS,
	};

	catalog_add_fact(&tracees->pipeline->catalog, "python", "%u.%u%s", build.major, build.minor,
			 build.is_free_threaded ? "t" : "");
	bytes_add(reply, &setup, sizeof(setup));
	while (cursor_left(&request))
		bytes_add(reply,
			  &(uint64_t){ python_find_symbol(module->file, cursor_string(&request)) },
			  sizeof(uint64_t));
}

static struct traced_thread *thread_of(struct tracees *tracees, const struct block_header *asker,
				       uint32_t tid)
{
	struct block_header header = {
		.flags = asker->flags, .image = asker->image, .pid = asker->pid, .tid = tid
	};

	vec_for_each(thread, &tracees->threads)
		if ((*thread)->process->image->number == asker->image &&
		    (*thread)->process->pid == asker->pid && (*thread)->output.identity.tid == tid)
			return *thread;

	auto_free char *name =
		asker->flags & BLOCK_FOREIGN_IDS ? NULL : process_status((pid_t)tid, "Name");

	snprintf(header.name, sizeof(header.name), "%s", name ?: "");
	return lifetimes_expect_thread(tracees, &header, tracees->now);
}

static void advance_to_now(struct traced_thread *thread)
{
	const struct tracees *tracees = thread->tracees;

	traced_thread_advance(thread, MAX(thread->last_time, MIN(tracees->now, tracees->deadline)));
}

static void open_frames(struct tracees *tracees, const struct block_header *asker,
			struct cursor request)
{
	const struct function_table *table = &tracees->pipeline->table;
	auto_vec VEC(struct open_frame) frames = {};
	struct python_open_frame told, next;

	drain_all(tracees);
	while (cursor_copy(&request, &told, sizeof(told))) {
		struct cursor rest = request;

		if (function_table_has(table, told.id) &&
		    table->functions.items[told.id].interpreted)
			vec_push(&frames, interpreted_frame(told.id, told.sp & EVENT_FIELD_MASK));
		if (!frames.count ||
		    (cursor_copy(&rest, &next, sizeof(next)) && next.tid == told.tid))
			continue;

		struct traced_thread *thread = thread_of(tracees, asker, told.tid);

		if (thread) {
			advance_to_now(thread);
			interpreted_frames_adopt(&thread->nesting, frames.items, frames.count,
						 thread->last_time);
		}
		frames.count = 0;
	}
}

static void suspend_frames(const struct python_functions *functions,
			   const struct block_header *asker)
{
	struct tracees *tracees = functions->tracees;

	drain_all(tracees);
	vec_for_each(thread, &tracees->threads) {
		if ((*thread)->process->image->number != asker->image ||
		    (*thread)->process->pid != asker->pid)
			continue;
		advance_to_now(*thread);
		interpreted_frames_suspend(&(*thread)->nesting, (*thread)->last_time);
	}
	notices_gap(
		tracees->notices, 1,
		"to add no more than %g%% of CPU time, Python was traced only part of the time, so "
		"all its counts and times are partial: before 3.12 it reports every call or none; "
		"--overhead=none traces every call",
		functions->overhead_percent);
}

static void tell_gap(struct notices *notices, uint64_t gap)
{
	static const char *const texts[PYTHON_GAPS] = {
		[PYTHON_GAP_NO_TOOL] =
			"Python calls are missing: the program uses every tool id of "
			"sys.monitoring, or forbids its use",
		[PYTHON_GAP_NO_THREAD] =
			"Python calls may be missing: the process cannot start the "
			"thread that switches their tracing on",
		[PYTHON_GAP_NO_PAUSE] = "--overhead may be exceeded: the process cannot start the "
					"thread that a pause of Python's tracing needs",
		[PYTHON_GAP_SUBINTERPRETER] = "Python calls in subinterpreters are not traced",
		[PYTHON_GAP_PROFILERS] =
			"Python calls are missing: the program has set more than 8 "
			"different native profile functions",
		[PYTHON_GAP_STRANGE_BUILD] = "Python's own functions are not traced: this build "
					     "lacks a part of the usual C API",
	};

	if (gap < PYTHON_GAPS)
		notices_gap(notices, 1, "%s", texts[gap]);
}

static bool is_embedded(const struct image *image)
{
	vec_for_each(map, &image->maps)
		if (map->module->is_interpreter)
			return false;
	return true;
}

void python_requests_answer(struct python_functions *functions, struct module_files *files,
			    const struct block_header *header, struct cursor request,
			    struct bytes *reply)
{
	const struct image *image = lifetimes_find_image(functions->tracees, header->image);
	uint64_t type = cursor_uint(&request, sizeof(type));
	struct python_question question;

	if (!image)
		return;

	struct python_asker asker = { .host_pid = header->flags & BLOCK_FOREIGN_IDS
							  ? image->host_pid
							  : (pid_t)header->tid };

	if (type == PYTHON_ASK_SETUP) {
		answer_setup(functions, files, request, reply);
	} else if (type == PYTHON_TELL_START) {
		auto_free char *directory = python_asker_directory(asker);

		program_files_note_start(&functions->files, request, directory, is_embedded(image));
	} else if (type == PYTHON_ASK_FUNCTION &&
		   cursor_copy(&request, &question, sizeof(question)) &&
		   (asker.interpreter = find_interpreter(files, question.module))) {
		struct python_verdict verdict =
			python_functions_judge(functions, asker, &question, request);

		bytes_add(reply, &verdict, sizeof(verdict));
	} else if (type == PYTHON_TELL_FRAMES) {
		open_frames(functions->tracees, header, request);
	} else if (type == PYTHON_TELL_PAUSE) {
		suspend_frames(functions, header);
	} else if (type == PYTHON_TELL_GAP) {
		tell_gap(functions->tracees->notices, cursor_uint(&request, sizeof(uint64_t)));
	}
}
