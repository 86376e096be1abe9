/* tasks: reads the sessions, threads and loaded libraries of uftrace's task.txt into a catalog. */
#pragma once

#include "trace/uftrace/info.h"
#include "trace/uftrace/spaces.h"

/* The tasks of one thread come one after another, and the threads in the order of `info`. */
struct error *uftrace_tasks_read(const struct uftrace_info *info, struct spaces *spaces);
