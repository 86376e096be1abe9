/*
 * event_sources: turns on the tracepoints and SDT probes that -E names, and decodes what they say.
 *
 * A probe becomes a tracepoint of our own, by way of uprobe_events. What the kernel refuses is a
 * gap in the recording, and the rest goes on.
 */
#pragma once

#include "recorder/kernel/event_choice.h"
#include "recorder/kernel/perf_events.h"
#include "recorder/kernel/tracefs.h"
#include "recorder/notices.h"

struct event_source {
	char *name, *format;
	struct tracepoint *layout;
	uint32_t type; /* in the recording; NOT_STORED until it first happens */
};

/* The caller fills in the first five fields. */
struct event_sources {
	struct event_choice *choice;
	struct catalog_writer *catalog;
	struct notices *notices;
	struct tracefs *tracefs;
	struct perf_events *perf;

	VEC(struct event_source) sources;
	struct map by_id;          /* the position in `sources`, from 1 */
	struct map probed_modules; /* by number */
	unsigned probe_count;
};

void event_sources_add_tracepoints(struct event_sources *sources);

/* Before the module is patched. A module counts once. */
void event_sources_add_probes(struct event_sources *sources, const struct module_file *module);

void event_sources_free(struct event_sources *sources);

/* Appends the fields. Returns the event's type in the recording, or NOT_STORED if it is unknown. */
uint32_t event_sources_decode(struct event_sources *sources, struct cursor data,
			      struct bytes *payload);
