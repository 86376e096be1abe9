/* scripting: hands the calls that are being stored to the script of -S. */
#pragma once

#include "trace/format/task_writer.h"
#include "views/script/script.h"

struct scripted_function {
	uint32_t name; /* for the script; 0 if it does not want the function */
	uint64_t address;
	const struct module_file *module;
};

/* Zero runs no script. */
struct scripting {
	struct script *script;
	VEC(struct scripted_function) functions; /* by their id in the recording */
};

struct image;

void scripting_add_function(struct scripting *scripting, uint32_t id, const char *name,
			    const struct module_file *module, uint64_t address);

/* Before the writer gets the record. */
void scripting_take(struct scripting *scripting, const struct task_writer *writer,
		    const struct image *image, uint32_t tid, const struct record *record);

/* Returns the script's failure, if any. */
struct error *scripting_finish(struct scripting *scripting);
