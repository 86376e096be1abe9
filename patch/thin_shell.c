#include "patch/thin_shell.h"

#include "utils/text.h"

#define MOST_FUNCTIONS 32
#define MOST_OVER_SYSTEM_LIBRARY 2 /* any small program uses those */
#define LEAST_RATIO 20
#define LEAST_LIBRARY_CODE 4096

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
