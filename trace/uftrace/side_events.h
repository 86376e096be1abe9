/* side_events: reads the events that uftrace stores outside its threads' files, for import.c. */
#pragma once

#include "trace/catalog.h"
#include "trace/uftrace/perf.h"
#include "utils/bytes.h"
#include "utils/map.h"

struct side_event {
	uint64_t time;
	uint32_t event;  /* enum uftrace_event_id */
	uint32_t detail; /* the CPU of a switch, or where the text of any other lies in `texts` */
};

struct side_list {
	struct side_event *items;
	size_t count, capacity;
};

struct side_events {
	VEC(struct side_list) by_task; /* in time order, at the first task of each thread */
	struct map first_tasks;        /* by tid */
	struct bytes texts;
	uint64_t last_time; /* of the kernel's */
};

/* Reads perf-cpuN.dat, and extern.dat, whose lines go to the first thread. */
void side_events_read(struct folder *folder, const struct catalog *catalog,
		      struct side_events *out);
void side_events_free(struct side_events *events);

const char *side_event_text(const struct side_events *events, const struct side_event *event);

/* Appends its fields (trace/event.h). */
void side_event_values(const struct side_events *events, const struct side_event *event,
		       struct bytes *payload);
