#include "views/text/library_hint.h"

#include "analysis/statistics.h"
#include "utils/log.h"
#include "utils/text.h"

#define LEAST_SHARE 4 /* one part in so many of the time */
#define SHORT_RUN_NS 10000000
#define MOST_RECORDS (1 << 22)

static bool has_taken_the_time(const struct recording *recording, const char *library)
{
	struct statistics statistics;
	uint64_t all = 0, in_library = 0, in_others = 0;

	statistics_collect(recording, &(struct walk_options){ .no_switches = true },
			   &(struct statistics_options){ .wants_sums_only = true }, &statistics);
	vec_for_each(row, &statistics) {
		const char *owner = function_library(recording_function(recording, row->function));

		all += row->self;
		if (owner)
			*(strcmp(owner, library) ? &in_others : &in_library) += row->self;
	}
	statistics_free(&statistics);
	/* In a short run, the program's own time is mostly that of its first page faults. */
	return in_library > (all < SHORT_RUN_NS ? in_others : all / LEAST_SHARE);
}

void library_hint(const char *library, int store)
{
	auto_free char *path = xasprintf("/proc/self/fd/%d", store);
	auto_recording struct recording *recording = NULL;
	const char *name = path_base(library), *suffix = strstr(name, ".so");

	error_free(recording_open(path, &(struct recording_options){ .demangle = DEMANGLE_NONE },
				  &recording));
	if (recording && recording->record_count < MOST_RECORDS &&
	    has_taken_the_time(recording, name))
		log_notice("%s does little but call %s; to trace that, add -P .@%.*s",
			   path_base(catalog_fact(&recording->catalog, "exename") ?: "the program"),
			   name, (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
}
