/* perf: reads the kernel's records in uftrace's files perf-cpuN.dat. */
#pragma once

#include "trace/uftrace/files.h"

struct uftrace_perf_record {
	uint64_t time;
	uint32_t event; /* enum uftrace_event_id */
	uint32_t tid, cpu;
	char name[20]; /* of UFTRACE_TASK_NAME */
};

typedef void perf_visitor(void *context, const struct uftrace_perf_record *perf_record);

/* File after file, in the order of the CPUs. */
void uftrace_perf_visit(struct folder *folder, perf_visitor *visit, void *context);
