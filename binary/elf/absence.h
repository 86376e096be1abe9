/* absence: why a module has no function of a name that the user gave, for the end of a notice. */
#pragma once

#include "binary/elf/elf_file.h"

struct absence_search {
	const char *name;             /* as shown, in the simple style */
	const char *symbol_directory; /* as for symbols_load() */
	bool is_in_executable;
	char *explanation; /* starts with "; ", or is NULL. It is the caller's to free */
};

/* Offer the executable first, and then its libraries. The first explanation stands. */
void absence_search_module(struct absence_search *search, struct elf_file *file, const char *path,
			   bool is_executable);

/* An explanation for a name, or NULL. */
struct absence_explainer {
	char *(*explain)(void *context, const char *name);
	void *context;
};

static inline char *absence_explain(struct absence_explainer explainer, const char *name)
{
	return explainer.explain ? explainer.explain(explainer.context, name) : NULL;
}

/* What to do about a module without types or source lines: "build with -g", or the real cause. */
const char *absence_of_debug_info(struct elf_file *file, const char *symbol_directory);

#define DEBUG_INFO_ADVICE "build with -g"
