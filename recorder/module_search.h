/*
 * module_search: finds the file behind a module that a process has loaded.
 *
 * The loader's name for it may be relative, or meant for another root, or gone by now. So the
 * kernel's map of the process comes first.
 */
#pragma once

#include "binary/process/process.h"
#include "patch/module_file.h"

struct module_search {
	pid_t pid;                /* of any live thread */
	struct process_maps maps; /* read when first needed */
	bool has_maps;
};

/* `inside` is an address of the module. Gives NULL, and no error, for the vDSO. */
struct error *module_search_open(struct module_search *search, struct module_files *files,
				 uint64_t inside, const char *name, bool is_executable,
				 struct module_file **out);
void module_search_free(struct module_search *search);
