/* info: reads uftrace's files `info`, `default.opts` and `note.txt`, for the importer. */
#pragma once

#include "trace/recording.h"
#include "trace/uftrace/files.h"
#include "trace/uftrace/format.h"

struct uftrace_info {
	VEC(uint32_t) tids;
	bool lists_threads;
	/* The built-in table of specs, or NULL. They point into `text`. */
	const char *automatic_arguments, *automatic_results, *automatic_enums;
	char *text;
};

/* The facts go into the catalog, under the keys of our own recordings. */
struct error *uftrace_info_read(struct folder *folder, struct catalog *catalog,
				struct uftrace_info *out);
void uftrace_info_free(struct uftrace_info *info);

struct error *uftrace_header_read(const char *directory, struct uftrace_header *out);
