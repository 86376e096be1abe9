/*
 * function: one function of a recording's catalog.
 *
 * A function has a name, and a title: the name, plus whatever tells it from other functions of
 * that name. Both are raw text, and each has a form that is safe to print. A recording may hold
 * millions of functions, so what most of them lack is kept apart, behind the accessors below.
 * Only trace/ changes a function.
 */
#pragma once

#include "utils/words.h"

/* Why a function stopped being timed during the run. Of several, the later in this list shows. */
enum mark {
	MARK_NONE,
	MARK_CULLED,    /* by --cull */
	MARK_COUNTED,   /* by --overhead, which went on counting its calls */
	MARK_UNTIMED,   /* by --overhead, under a filter that counted calls would escape */
	MARK_UNPATCHED, /* by --overhead, so its count is partial too */
};

struct function_source {
	char *path;             /* NULL if it is not known */
	const char *short_path; /* the end of `path`, without the build directory */
	uint32_t line;
};

/* Each text is NULL where there is none, or where it would equal the name. */
struct function_extras {
	char *safe_name, *title, *safe_title;
	char *library;        /* that defines a library call */
	struct words aliases; /* other names by which filters know the function */
	struct function_source source;
};

struct function {
	const char *symbol; /* mangled, or empty. It belongs to the catalog */
	const char *name;   /* as shown: demangled, or ls+0x4a20. It may be `symbol` itself */
	struct function_extras *extras; /* or NULL */
	uint64_t address, size;
	uint32_t module;
	uint32_t namesake; /* the first that is the same function; report and graph merge by it */
	bool is_library_call, is_kernel;
	bool is_of_runtime;  /* see STORE_FUNCTION_OF_RUNTIME */
	uint8_t mark;        /* enum mark: its own, or a namesake's */
	bool is_loaded_late; /* uftrace's data: it lies in a library from dlopen */
	bool is_inlined;     /* only samples know of it. See trace/inlined_functions.h */
	bool is_unpaired;    /* in a diff: it has no symbol, and no partner was found for it */
};

void function_free(struct function *function);

/* The extras, for changing them. They are allocated at the first call. */
struct function_extras *function_make_extras(struct function *function) NEVER_NULL;

/* These take the text over. A name is set only once. A NULL title means the name. */
void function_set_name(struct function *function, char *name);
void function_set_title(struct function *function, char *title);

/* Gives a function that has its name another one, and takes the text over. */
void function_rename(struct function *function, char *name);

void function_set_source(struct function *function, const char *path, uint32_t line);

/* Whether its name is that of fork or of a function like it. */
bool function_forks(const struct function *function);

static inline const struct function_extras *function_extras(const struct function *function)
{
	static const struct function_extras none;

	return function->extras ?: &none;
}

static inline const char *function_safe_name(const struct function *function)
{
	return function_extras(function)->safe_name ?: function->name;
}

static inline bool function_has_own_title(const struct function *function)
{
	return function_extras(function)->title;
}

static inline const char *function_title(const struct function *function)
{
	return function_extras(function)->title ?: function->name;
}

static inline const char *function_safe_title(const struct function *function)
{
	return function_extras(function)->safe_title ?: function_safe_name(function);
}

/* The base name of the file that defines a library call, or NULL. */
static inline const char *function_library(const struct function *function)
{
	return function_extras(function)->library;
}

static inline const struct words *function_aliases(const struct function *function)
{
	return &function_extras(function)->aliases;
}

static inline const struct function_source *function_source(const struct function *function)
{
	return &function_extras(function)->source;
}

/* Such as "culled", and such as " [culled]". Both are empty for MARK_NONE. */
const char *mark_word(enum mark mark);
const char *mark_suffix(enum mark mark);

/* What follows its name in a view. */
static inline const char *function_mark(const struct function *function)
{
	return mark_suffix(function->mark);
}
