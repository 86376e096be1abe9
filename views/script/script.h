/*
 * script: runs a user's Lua or Python script on calls, with uftrace's interface (doc/scripts.md).
 *
 * Steps are handed over in batches. After the script fails or exits, the rest are dropped.
 */
#pragma once

#include "trace/filter/pattern.h"
#include "utils/bytes.h"

enum script_hook {
	SCRIPT_ENTRY,
	SCRIPT_EXIT,
	SCRIPT_EVENT,
};

/* driver.lua declares this too. */
struct script_step {
	uint64_t timestamp, duration, address;
	uint32_t tid, depth;
	uint32_t name; /* from script_name() */
	uint32_t hook;
	uint32_t payload_at, payload_size; /* set by script_take() */
};

struct script_start {
	const char *path;
	bool is_recording;
	char *const *words; /* ends with NULL */
	struct pattern_style style;
};

struct script;

/* Loads the script, and calls its `begin`. */
struct error *script_open(const struct script_start *start, struct script **out);

/* Calls its `end`. Returns its failure, whenever that was. */
struct error *script_close(struct script *script);

/* Whether it asks for the calls of a function. */
bool script_wants(const struct script *script, const char *name);

/* A number by which steps can give this name. Never 0. */
uint32_t script_name(struct script *script, const char *name);

/* Room for the next step, which script_take() then adds. That is false once the script is over. */
struct script_step *script_next(struct script *script);
bool script_take(struct script *script, const void *payload, size_t size);

/* Runs it on the steps so far, and lets its output out. */
void script_flush(struct script *script);
