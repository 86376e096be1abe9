/*
 * functions: what the recorder has said of each Python function and built-in.
 *
 * It is asked once for each file, and for a function only when that is first to be shown. A code
 * object points to its entry, so an address that is used again brings no stale name. Entries are
 * found by what describes the code, so compiling the same text again asks nothing.
 */
#pragma once

#include "libmcount/python/api.h"

struct python_function {
	struct python_verdict verdict;
	uint32_t generation; /* of the verdict. Its release store comes last */
	uint32_t culls_seen; /* the pool's `culled_count` at that time */
	bool is_plain;       /* each of its calls is timed, and has no arguments to record */
	uint32_t hidden_calls;
	uint32_t python_calls; /* that it has made. This and the next are for call_sites */
	uint64_t unsettled_sites;
	uint64_t key;
	struct python_function *next;
};

extern struct python_functions {
	long extra_index;
	size_t extras_at; /* co_extra, in a code object */
	uint32_t generation;
	bool has_met_program;
} python_functions __attribute__((visibility("hidden")));

/* For a new interpreter. False if it has no room for us in its code objects. */
bool python_functions_start(void);

/* Every verdict will be asked for again. */
void python_functions_forget(void);

/* These never give NULL. Without an answer, the entry is that of a library, and has no id. */
struct python_function *python_function_look_up(const struct py_frame *frame);
struct python_function *python_builtin_look_up(struct py_object *callable);

/* NULL unless the code has been looked up in this generation. */
static inline struct python_function *python_function_known(struct py_object *code)
{
	const struct {
		long count;
		struct python_function *items[];
	} *extras = py_field(const void *, code, python_functions.extras_at);
	struct python_function *function = extras && python_functions.extra_index < extras->count
						   ? extras->items[python_functions.extra_index]
						   : NULL;

	return likely(function && shared_load(&function->generation) == python_functions.generation)
		       ? function
		       : NULL;
}

static inline struct python_function *python_function_of(const struct py_frame *frame)
{
	return python_function_known(py_frame_code(frame)) ?: python_function_look_up(frame);
}

/* For a built-in function or a method descriptor. */
static inline const struct py_method_definition *py_definition_of(const struct py_object *callable)
{
	return py_member(struct py_method_definition *, callable,
			 py_type_of(callable) == python.descriptor_type ? 3 : 0);
}

/* Asks for its id and its present verdict. `callable` is NULL for the code that `frame` runs. */
void python_function_ask(struct python_function *function, const struct py_frame *frame,
			 struct py_object *callable);
