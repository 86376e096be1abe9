#include "recorder/kernel/function_graph.h"

#include <fcntl.h>
#include <kbuffer.h>
#include <sys/stat.h>

#include "recorder/kernel/tracepoint.h"
#include "utils/file.h"
#include "utils/text.h"

#define TRACER "function_graph"
#define FIRST_PID_NAMESPACE 0xeffffffc
#define LARGEST_PAGE (512 << 10)

struct step_layout {
	uint32_t id;
	struct tracepoint_field tid, address, depth;
};

struct function_graph {
	struct step_layout entry, exit;
	VEC(int) pipes;
	size_t most_pages; /* that a CPU's buffer holds */
	struct kbuffer *reader;
	uint8_t *page;
};

/* Where we trace: "" or "instances/NAME/". */
struct place {
	struct tracefs *tracefs;
	char *prefix;
};

static char *read_setting(const struct place *place, const char *name)
{
	auto_free char *path = xasprintf("%s%s", place->prefix, name);

	return file_read_text(tracefs_fd(place->tracefs), path) ?: xstrdup("");
}

static bool setting_has(const struct place *place, const char *name, const char *text)
{
	auto_free char *setting = read_setting(place, name);

	return strstr(setting, text) != NULL;
}

static struct error *set(const struct place *place, const char *name, const char *text,
			 const char *undoing)
{
	auto_free char *path = xasprintf("%s%s", place->prefix, name);

	return tracefs_set(place->tracefs, path, text, undoing);
}

/* Chooses an instance, or else leaves `place` at the top. */
static struct error *choose_place(struct place *place)
{
	struct place own = { place->tracefs,
			     xasprintf("instances/%s/", tracefs_own_name(place->tracefs)) };

	error_free(tracefs_make_directory(own.tracefs, own.prefix));
	if (setting_has(&own, "available_tracers", TRACER)) {
		free(place->prefix);
		*place = own;
		return NULL;
	}
	free(own.prefix);
	if (setting_has(place, "current_tracer", "nop") && !setting_has(place, "set_event", ":") &&
	    setting_has(place, "set_ftrace_pid", "no pid"))
		return NULL;
	return error_new("something else uses ftrace (see current_tracer, set_event and "
			 "set_ftrace_pid in tracefs), and this kernel cannot share it");
}

/* The file lists the choices, with the present one in brackets. */
static struct error *set_clock(const struct place *place, clockid_t clock)
{
	auto_free char *choices = read_setting(place, "trace_clock");
	char *present = strchr(choices, '[');
	const char *name = clock == CLOCK_MONOTONIC       ? "mono"
			   : clock == CLOCK_MONOTONIC_RAW ? "mono_raw"
			   : clock == CLOCK_BOOTTIME      ? "boot"
							  : NULL;

	if (!name)
		return error_new("ftrace has no such clock: use --clock=mono, mono_raw or boot");
	return set(place, "trace_clock", name, present++ ? strsep(&present, "]") : "local");
}

/* Until its first use, the file says "7 (expanded: 1408)". */
static struct error *set_buffer_size(const struct place *place, size_t size)
{
	auto_free char *present = read_setting(place, "buffer_size_kb");
	auto_free char *wanted = xasprintf("%zu", MAX(size >> 10, 1));
	char *number = strchr(present, ':') ? strchr(present, ':') + 2 : present;

	return set(place, "buffer_size_kb", wanted, strsep(&number, ")"));
}

static struct error *set_threads(const struct place *place, const struct map *threads)
{
	auto_vec struct bytes list = {};

	map_for_each(thread, threads)
		text_printf(&list, "%u\n", (unsigned)thread->key);
	return set(place, "options/function-fork", "1", NULL)
		       ?: set(place, "set_ftrace_pid", text_string(&list), "");
}

/* These hold for every instance, so they are left alone while the top one traces calls. */
static void spare_the_buffer(const struct place *top, unsigned depth)
{
	auto_free char *number = xasprintf("%u", depth);

	if (setting_has(top, "current_tracer", TRACER))
		return;
	error_free(set(top, "max_graph_depth", number, NULL));
	error_free(set(top, "options/funcgraph-irqs", "0", NULL));
}

static struct error *read_layout(const struct place *top, const char *path, struct step_layout *out)
{
	auto_free char *format = read_setting(top, path);
	struct tracepoint *layout = tracepoint_parse(format);

	if (layout)
		*out = (struct step_layout){ tracepoint_id(layout),
					     tracepoint_find_field(layout, "common_pid"),
					     tracepoint_find_field(layout, "func"),
					     tracepoint_find_field(layout, "depth") };
	tracepoint_free(layout);
	if (out->tid.size && out->address.size && out->depth.size)
		return NULL;
	return error_new("cannot understand %s in tracefs", path);
}

/* The tracer cannot be changed while these are open. */
static struct error *open_pipes(struct function_graph *graph, const struct place *place)
{
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		auto_free char *path =
			xasprintf("%sper_cpu/cpu%ld/trace_pipe_raw", place->prefix, cpu);
		int fd =
			openat(tracefs_fd(place->tracefs), path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			vec_push(&graph->pipes, fd);
	}
	return graph->pipes.count ? NULL : error_errno("cannot open trace_pipe_raw in tracefs");
}

static struct error *start(struct function_graph *graph, struct tracefs *tracefs,
			   const struct graph_request *request)
{
	const struct place top = { tracefs, "" };
	struct place place = { tracefs, xstrdup("") };
	struct stat namespace;
	struct error *err = NULL;

	if (!setting_has(&top, "available_tracers", TRACER))
		err = error_new("this kernel lacks function_graph (CONFIG_FUNCTION_GRAPH_TRACER)");
	else if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE)
		err = error_new("ftrace cannot follow a process within a PID namespace");
	err = err ?: read_layout(&top, "events/ftrace/funcgraph_entry/format", &graph->entry);
	err = err ?: read_layout(&top, "events/ftrace/funcgraph_exit/format", &graph->exit);
	err = err ?: choose_place(&place);
	err = err ?: set(&place, "tracing_on", "0", NULL);
	err = err ?: set_clock(&place, request->clock);
	err = err ?: set_buffer_size(&place, request->buffer_size);
	err = err ?: set_threads(&place, request->threads);
	if (!err)
		spare_the_buffer(&top, request->depth);
	err = err ?: set(&place, "current_tracer", TRACER, NULL);
	err = err ?: open_pipes(graph, &place);
	err = err ?: set(&place, "tracing_on", "1", "0");
	free(place.prefix);
	return err;
}

struct error *function_graph_open(struct tracefs *tracefs, const struct graph_request *request,
				  struct function_graph **out)
{
	struct function_graph *graph = xcalloc(1, sizeof(*graph));

	graph->reader = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	graph->page = xcalloc(1, LARGEST_PAGE);
	graph->most_pages = 2 * request->buffer_size / (size_t)getpagesize() + 4;

	struct error *err =
		graph->reader ? start(graph, tracefs, request) : error_new("out of memory");

	if (err)
		function_graph_close(graph);
	else
		*out = graph;
	return err;
}

void function_graph_close(struct function_graph *graph)
{
	if (!graph)
		return;
	vec_for_each(fd, &graph->pipes)
		close(*fd);
	vec_free(&graph->pipes);
	kbuffer_free(graph->reader);
	free(graph->page);
	free(graph);
}

static bool decode(const struct function_graph *graph, struct cursor data, struct graph_step *out)
{
	out->is_return = tracepoint_id_in(data) == graph->exit.id;

	const struct step_layout *layout = out->is_return ? &graph->exit : &graph->entry;

	out->tid = (uint32_t)tracepoint_read_field(layout->tid, data);
	out->address = tracepoint_read_field(layout->address, data);
	out->depth = (uint32_t)tracepoint_read_field(layout->depth, data);
	return tracepoint_id_in(data) == layout->id;
}

uint64_t function_graph_read(struct function_graph *graph,
			     void (*visit)(void *context, const struct graph_step *step),
			     void *context)
{
	struct kbuffer *reader = graph->reader;
	uint64_t dropped = 0;

	vec_for_each(fd, &graph->pipes) {
		for (size_t pages = 0;
		     pages < graph->most_pages && read(*fd, graph->page, LARGEST_PAGE) > 0 &&
		     !kbuffer_load_subbuffer(reader, graph->page);
		     pages++) {
			unsigned long long time;
			struct graph_step step;

			/* It is -1 if there was no room for the count. */
			dropped += (uint64_t)abs(kbuffer_missed_events(reader));
			for (void *data = kbuffer_read_event(reader, &time); data;
			     data = kbuffer_next_event(reader, &time)) {
				step.time = time;
				if (decode(graph,
					   cursor_over(data, (size_t)kbuffer_event_size(reader)),
					   &step))
					visit(context, &step);
			}
		}
	}
	return dropped;
}
