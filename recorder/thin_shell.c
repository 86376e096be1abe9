#include "recorder/thin_shell.h"

#include "analysis/statistics.h"
#include "utils/log.h"
#include "utils/text.h"

#define MOST_FUNCTIONS 32
#define MOST_OVER_SYSTEM_LIBRARY 2 /* any small program uses those */
#define LEAST_RATIO 20
#define LEAST_LIBRARY_CODE 4096
#define LEAST_SHARE 4 /* one part in so many of the time */
#define SHORT_RUN_NS 10000000
#define MOST_RECORDS (1 << 22)

static bool is_language_runtime(const char *name)
{
	static const char *const prefixes[] = { "libc.",   "libc-",    "libm.",      "libm-",
						"ld-",     "libgcc_",  "libstdc++.", "libc++",
						"libstd-", "libasan.", "libpthread", "libubsan." };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return false;
}

static bool is_needed_by(const struct module_file *library, const struct module_file *executable)
{
	const struct elf_facts *facts = elf_file_facts(executable->file);
	const char *name = elf_file_facts(library->file)->soname ?: path_base(library->path);

	for (size_t i = 0; i < facts->needed_count; i++)
		if (!strcmp(path_base(facts->needed[i]), name))
			return true;
	return false;
}

const struct module_file *thin_shell_library(const struct module_list *modules)
{
	const struct module_file *executable = modules->count ? modules->items[0] : NULL;
	const struct module_file *largest = NULL;
	uint64_t own_count = 0, own_size = 0;

	if (!executable || !executable->is_executable || !executable->traced_count)
		return NULL;
	vec_for_each(function, &executable->survey.functions) {
		own_count += function->form && function->size;
		own_size += function->size;
	}
	for (size_t i = 1; i < modules->count; i++) {
		const struct module_file *library = modules->items[i];
		bool is_of_system = text_starts_with(library->path, "/usr/lib") ||
				    text_starts_with(library->path, "/lib");

		if (library->traced_count || library->is_selected)
			return NULL;
		if (own_count <= (is_of_system ? MOST_OVER_SYSTEM_LIBRARY : MOST_FUNCTIONS) &&
		    is_needed_by(library, executable) &&
		    !is_language_runtime(path_base(library->path)) &&
		    (!largest ||
		     elf_file_code_size(library->file) > elf_file_code_size(largest->file)))
			largest = library;
	}
	if (!largest ||
	    elf_file_code_size(largest->file) < MAX(own_size * LEAST_RATIO, LEAST_LIBRARY_CODE))
		return NULL;
	return largest;
}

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

void thin_shell_advise(const struct module_file *library, int store)
{
	auto_free char *path = xasprintf("/proc/self/fd/%d", store);
	auto_recording struct recording *recording = NULL;
	const char *name = path_base(library->path), *suffix = strstr(name, ".so");

	error_free(recording_open(path, &(struct recording_options){ .demangle = DEMANGLE_NONE },
				  &recording));
	if (recording && recording->record_count < MOST_RECORDS &&
	    has_taken_the_time(recording, name))
		log_notice("%s does little but call %s; to trace that, add -P .@%.*s",
			   path_base(catalog_fact(&recording->catalog, "exename") ?: "the program"),
			   name, (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
}
