/*
 * module_file: an executable or a library that a traced process has loaded.
 *
 * A file is opened once, however many processes load it, and is read only as far as is needed.
 */
#pragma once

#include <sys/stat.h>

#include "patch/go/program.h"
#include "patch/runtimes/python.h"
#include "utils/bytes.h"
#include "utils/map.h"

/* An ifunc, and one of the functions that its resolver chooses from. */
struct ifunc_link {
	uint64_t address;
	const struct symbol *ifunc;
};

struct symbol_names {
	const char **items;
	size_t count, capacity;
};

struct module_file {
	char *path; /* as the process knows it */
	struct elf_file *file;
	struct stat status;
	uint32_t number; /* in plans */
	bool is_executable;
	bool is_interpreter; /* an executable whose own functions are not the user's program */
	struct python_build python;

	const char *symbol_directory;
	struct frames *frames;
	struct symbols symbols;
	struct survey survey;
	VEC(struct ifunc_link) ifunc_links; /* by address, once there is a survey */
	struct go_program *go;              /* likewise, or NULL */
	bool has_symbols, has_survey;

	/* The planner's. */
	bool is_chosen;   /* its functions have been */
	bool is_selected; /* some -P names it */
	bool forbids_slots;
	struct bytes own_patches; /* struct plan_patch, for its functions */
	struct bytes programs;    /* that they refer to */
	size_t traced_count;
	size_t plain_count; /* functions that the default leaves out, as others are instrumented */
	const char *first_plain;
	struct map earlier_ids;     /* by address, of what an earlier selection traced */
	struct map go_ids;          /* by address, of the Go functions that are traced */
	struct map lock_functions;  /* the addresses of those with a TAP_LOCK */
	struct map import_ids;      /* by slot */
	struct map import_programs; /* by slot */
	struct bytes plan;          /* the latest */
	uint64_t loaded_hash;       /* of the modules that were loaded when that was made */
};

struct module_files {
	VEC(struct module_file *) all;
	const char *symbol_directory;
};

/* `open_path` leads to the file from here. Finds one that is open already, if it is unchanged. */
struct error *module_files_open(struct module_files *files, const char *open_path, const char *path,
				bool is_executable, struct module_file **out);
void module_files_free(struct module_files *files);

struct frames *module_file_frames(struct module_file *module);
const struct symbols *module_file_symbols(struct module_file *module);
const struct survey *module_file_survey(struct module_file *module);

/*
 * Adds all that stands for the function at `address`: its symbols, the one to show first, and then
 * the ifuncs that may resolve to it. Returns how many are its own. An ifunc is none of its
 * resolver.
 */
size_t module_file_names_at(const struct module_file *module, uint64_t address,
			    struct symbol_names *out);

/* Why no module has traced a function of this name, for absence_explainer. */
char *module_files_explain_absence(void *module_files, const char *name);

/* Its addresses, without the bias. */
uint64_t module_file_start(const struct module_file *module);
uint64_t module_file_end(const struct module_file *module);

/* False once someone has written to it, after which reading it may fault. */
bool module_file_is_unchanged(const struct module_file *module);
