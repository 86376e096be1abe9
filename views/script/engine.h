/*
 * engine: the operations that a scripting language provides to script.c, its only caller.
 *
 * An engine keeps global state, so a process runs one script at a time.
 */
#pragma once

#include "utils/cursor.h"
#include "utils/words.h"
#include "views/script/script.h"

/* As an error's code: the script asked to end, and that is no failure. */
#define SCRIPT_EXITED (-1)

struct engine {
	const char *ending; /* of its files' names */
	/* Runs the file, and appends its UFTRACE_FUNCS. */
	struct error *(*load)(const char *path, struct words *patterns);
	struct error *(*begin)(const struct script_start *start);
	/* Names are numbered from 1, in this order. */
	void (*add_name)(const char *name);
	struct error *(*run)(const struct script_step *steps, size_t count,
			     const uint8_t *payloads);
	struct error *(*end)(void);
	void (*flush)(void);
	/* Also after a failure to load. */
	void (*unload)(void);
};

extern const struct engine lua_engine, python_engine;
