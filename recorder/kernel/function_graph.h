/*
 * function_graph: the kernel's own calls on behalf of a process, through ftrace.
 *
 * It runs in an instance of ours where the kernel allows that (since Linux 6.10), and otherwise at
 * the top of tracefs, if nobody else uses that.
 */
#pragma once

#include <time.h>

#include "recorder/kernel/tracefs.h"
#include "utils/map.h"

struct graph_request {
	const struct map *threads; /* by id; their descendants are followed */
	unsigned depth;
	clockid_t clock;
	size_t buffer_size; /* for each CPU */
};

struct graph_step {
	uint64_t time, address;
	uint32_t tid, depth;
	bool is_return;
};

struct function_graph;

struct error *function_graph_open(struct tracefs *tracefs, const struct graph_request *request,
				  struct function_graph **out);

/* Closing the tracefs then ends the tracing. */
void function_graph_close(struct function_graph *graph);

/* Visits all that there is, CPU after CPU. Returns how many steps the kernel has dropped. */
uint64_t function_graph_read(struct function_graph *graph,
			     void (*visit)(void *context, const struct graph_step *step),
			     void *context);
