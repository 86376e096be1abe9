/*
 * catalog: everything in a recording except its calls.
 *
 * It says what the ids in records stand for, holds the facts of the run and lists what the trace
 * lacks. The readers of both formats fill it. Views only read it, and may do so from any thread.
 * Its texts are raw, and must be escaped before they are printed.
 */
#pragma once

#include "trace/event.h"
#include "trace/format/store_format.h"
#include "trace/function.h"
#include "trace/place.h"
#include "trace/sampled_addresses.h"
#include "utils/map.h"
#include "utils/text_pool.h"

#define NO_TASK UINT32_MAX
#define NO_FUNCTION UINT32_MAX

/* A recording with this fact has calls of the kernel's functions. */
#define KERNEL_DEPTH_FACT "kernel_depth"

/* Why the program's DWARF could not be read, if it has some. */
#define DEBUG_ADVICE_FACT "debug_advice"

struct mapping {
	uint64_t session; /* first, as the key of a sort */
	uint64_t time, bias, start, end;
	uint32_t pid;
};

struct module {
	char *path, *build_id;
	VEC(struct mapping) mappings; /* none if its functions' addresses are the program's own */
};

struct session {
	char *id, *executable;
	uint64_t time;
	uint32_t pid;
	struct words command; /* empty if it is not known */
};

/* A chunk of calls. trace/format/chunk.h decodes it. */
struct chunk {
	struct store_calls_index index;
	uint64_t body_offset;
	uint32_t body_size, body_checksum;
};

/* One thread within one program image. */
struct task {
	char *name;       /* its last */
	char *first_name; /* before any event renamed it */
	uint64_t start_time;
	uint64_t end_time;       /* until when the frames that it leaves open count; 0 if unknown */
	uint64_t announced_time; /* uftrace's data: of its line in task.txt */
	uint64_t announced_rank; /* and which of those lines it is */
	uint64_t data_size;
	uint32_t session, pid, tid, parent_pid;
	uint32_t thread;       /* the first task of this thread: itself, unless it came by exec */
	uint32_t successor;    /* what it became by exec, or NO_TASK */
	uint32_t unseen_depth; /* uftrace's data: frames that were open before its first */
	bool is_forked;
	bool is_goroutine;        /* `tid` is its id, which only its process tells from others */
	VEC(struct chunk) chunks; /* in time order */
};

struct event_type {
	char *name;
	enum event_role role;
};

struct fact {
	char *key, *value;
};

struct left_out {
	char *name, *reason;
	uint64_t address;
	uint32_t module;
};

struct gap {
	char *text;
	uint64_t count;
};

struct catalog {
	VEC(struct module) modules;
	VEC(struct function) functions;
	VEC(struct session) sessions;
	VEC(struct task) tasks;
	VEC(struct event_type) events;
	VEC(struct fact) facts;
	VEC(struct left_out) left_out;
	VEC(struct gap) gaps;
	struct sampled_addresses sampled;
	VEC(struct recorded_process) processes; /* this and the next two: see trace/process.h */
	struct map latest_processes;            /* by pid, from 1 */
	VEC(struct crash) crashes;
	VEC(struct code_place) places;
	VEC(struct lock_name) lock_names;
	struct text_pool symbols; /* of the functions */
	bool has_sorted_mappings; /* by session */
};

void catalog_free(struct catalog *catalog);

/* These copy their texts, and return the new id. */
uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id);
uint32_t catalog_add_function(struct catalog *catalog, uint32_t module, uint64_t address,
			      const char *symbol);
uint32_t catalog_add_event(struct catalog *catalog, const char *name);
uint32_t catalog_add_task(struct catalog *catalog, struct task task, const char *name);

void catalog_set_fact(struct catalog *catalog, const char *key, const char *value);

static inline bool catalog_has_marks(const struct catalog *catalog)
{
	vec_for_each(function, &catalog->functions)
		if (function->mark)
			return true;
	return false;
}

/* NULL, or 0, if the recording does not say. */
const char *catalog_fact(const struct catalog *catalog, const char *key);
int64_t catalog_number(const struct catalog *catalog, const char *key);

/* Call it once the catalog is complete. catalog_address() then searches one session's mappings. */
void catalog_sort_mappings(struct catalog *catalog);

/* Where a function lay in a task's memory at some time. */
uint64_t catalog_address(const struct catalog *catalog, uint32_t function, uint32_t task,
			 uint64_t time);

/* The last task of the thread that `task` belongs to. */
const struct task *catalog_last_task(const struct catalog *catalog, const struct task *task);

/* Loops over the first task of each thread. */
#define catalog_for_each_thread(task, catalog)                                                     \
	vec_for_each(task, &(catalog)->tasks)                                                      \
		if (&(catalog)->tasks.items[(task)->thread] == (task))
