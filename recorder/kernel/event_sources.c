#include "recorder/kernel/event_sources.h"

#include <fcntl.h>
#include <inttypes.h>

#include "binary/elf/probes.h"
#include "recorder/kernel/tracepoint.h"
#include "utils/file.h"
#include "utils/text.h"

#define MOST_PROBE_ARGUMENTS 12

/* `directory` is SYSTEM/NAME. */
static struct error *turn_on(struct event_sources *sources, const char *directory, const char *name)
{
	auto_free char *path = xasprintf("events/%s/format", directory);
	auto_free char *format = file_read_text(tracefs_fd(sources->tracefs), path);

	if (!format)
		return error_errno("cannot read its format in tracefs");

	struct tracepoint *layout = tracepoint_parse(format);
	struct error *err =
		layout ? perf_events_add_tracepoint(sources->perf, tracepoint_id(layout))
		       : error_new("its format in tracefs cannot be understood");

	if (err) {
		tracepoint_free(layout);
		return err;
	}
	vec_push(&sources->sources, { xstrdup(name), take_pointer(format), layout, NOT_STORED });
	*map_insert(&sources->by_id, tracepoint_id(layout)) = sources->sources.count;
	return NULL;
}

static void tell_refusal(struct event_sources *sources, const char *name, struct error *err)
{
	if (err)
		notices_gap(sources->notices, 1, "%s is not recorded: %s", name, err->message);
	error_free(err);
}

void event_sources_add_tracepoints(struct event_sources *sources)
{
	auto_free char *names = file_read_text(tracefs_fd(sources->tracefs), "available_events");

	if (!names)
		return tell_refusal(sources, "any tracepoint",
				    error_errno("cannot read available_events in tracefs"));
	for (char *rest = names, *name; (name = strsep(&rest, "\n"));) {
		if (!strchr(name, ':') || !event_choice_takes(sources->choice, name, true))
			continue;

		auto_free char *directory = xstrdup(name);

		*strchr(directory, ':') = '/';
		tell_refusal(sources, name, turn_on(sources, directory, name));
	}
	event_choice_report_unmatched(sources->choice, true);
}

static void add_arguments(struct bytes *definition, const struct probe *probe)
{
	auto_free char *arguments = xstrdup(probe->arguments);
	unsigned number = 0;

	/* The space in "[sp, 16]" ends no argument. */
	for (char *comma = arguments; (comma = strstr(comma, ", "));)
		*++comma = '\t';
	for (char *rest = arguments, *argument; (argument = strsep(&rest, " "));) {
		size_t start = definition->count;

		if (!*argument || ++number > MOST_PROBE_ARGUMENTS)
			continue;
		text_printf(definition, " arg%u=", number);
		if (probe_argument_for_kernel(argument, definition))
			continue;
		definition->count = start;
		text_printf(definition, " " TRACEPOINT_UNKNOWN_PREFIX "arg%u=$stack:u8", number);
	}
}

/* The file goes by its descriptor: the definition has no way to quote a path. */
static struct error *add_probe(struct event_sources *sources, int fd, const struct probe *probe,
			       const char *name)
{
	auto_free char *directory =
		xasprintf("%s/probe%u", tracefs_own_name(sources->tracefs), sources->probe_count++);
	auto_free char *removal = xasprintf("-:%s\n", directory);
	auto_vec struct bytes definition = {};

	text_printf(&definition, "p:%s /proc/self/fd/%d:0x%" PRIx64, directory, fd, probe->offset);
	if (probe->semaphore_offset)
		text_printf(&definition, "(0x%" PRIx64 ")", probe->semaphore_offset);
	add_arguments(&definition, probe);
	text_add_char(&definition, '\n');
	return tracefs_append(sources->tracefs, "uprobe_events", text_string(&definition), removal)
		       ?: turn_on(sources, directory, name);
}

void event_sources_add_probes(struct event_sources *sources, const struct module_file *module)
{
	auto_vec struct probes probes = {};

	if ((*map_insert(&sources->probed_modules, module->number))++)
		return;
	probes_read(module->file, &probes);

	auto_close int fd =
		probes.count ? open(elf_file_facts(module->file)->path, O_PATH | O_CLOEXEC) : -1;

	vec_for_each(probe, &probes) {
		auto_free char *name = xasprintf("%s:%s", probe->provider, probe->name);

		if (event_choice_takes(sources->choice, name, false))
			tell_refusal(sources, name,
				     fd < 0 ? error_new("cannot open %s again", module->path)
					    : add_probe(sources, fd, probe, name));
	}
}

void event_sources_free(struct event_sources *sources)
{
	vec_for_each(source, &sources->sources) {
		free(source->name);
		free(source->format);
		tracepoint_free(source->layout);
	}
	vec_free(&sources->sources);
	map_free(&sources->by_id);
	map_free(&sources->probed_modules);
}

uint32_t event_sources_decode(struct event_sources *sources, struct cursor data,
			      struct bytes *payload)
{
	const uint64_t *position = map_find(&sources->by_id, tracepoint_id_in(data));

	if (!position)
		return NOT_STORED;

	struct event_source *source = &sources->sources.items[*position - 1];

	if (source->type == NOT_STORED) {
		auto_free char *key = xasprintf("format:%s", source->name);

		source->type = catalog_event_id(sources->catalog, source->name);
		catalog_add_fact(sources->catalog, key, "%s", source->format);
	}
	tracepoint_decode(source->layout, data, payload);
	return source->type;
}
