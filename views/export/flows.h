/* flows: finds the arrows of a timeline, each from the call that ended a wait to that wait. */
#pragma once

#include "views/export/export.h"

#define FLOW_CATEGORY "wake-up"

/* One end of an arrow. It belongs to the innermost call that its thread is in at that time. */
struct flow_end {
	uint64_t id, time;
	const struct task *task;
	const char *name;
	bool is_start;
};

typedef void flow_visitor(void *context, const struct flow_end *end);

/* Visits both ends of each arrow whose calls the export shows. */
void flows_visit(struct export_job *job, flow_visitor *visit, void *context);
