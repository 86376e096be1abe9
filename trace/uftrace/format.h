/* format: the constants of uftrace's data directory, file version 4, for import and export. */
#pragma once

#include "utils/base.h"

#define UFTRACE_MAGIC "Ftrace!"
#define UFTRACE_VERSION 4

/* The start of the file `info`. Text follows it. */
struct uftrace_header {
	char magic[8];
	uint32_t version;
	uint16_t size;
	uint8_t byte_order, word_class; /* as in ELF */
	uint64_t features, sections;
	uint16_t max_stack;
	uint8_t unused[6];
};

enum uftrace_feature {
	UFTRACE_PLTHOOK = 1 << 0,
	UFTRACE_TASK_SESSION = 1 << 1,
	UFTRACE_KERNEL = 1 << 2,
	UFTRACE_ARGUMENT = 1 << 3,
	UFTRACE_RETVAL = 1 << 4,
	UFTRACE_SYM_REL_ADDR = 1 << 5,
	UFTRACE_MAX_STACK = 1 << 6,
	UFTRACE_EVENT = 1 << 7,
	UFTRACE_PERF_EVENT = 1 << 8,
	UFTRACE_AUTO_ARGS = 1 << 9,
	UFTRACE_DEBUG_INFO = 1 << 10,
};

/* A record of TID.dat is its time, then a word of these fields, then perhaps a payload. */
enum uftrace_record_type {
	UFTRACE_ENTRY,
	UFTRACE_EXIT,
	UFTRACE_LOST,
	UFTRACE_EVENT_RECORD,
};

#define UFTRACE_TYPE_MASK 3
#define UFTRACE_HAS_PAYLOAD 4
#define UFTRACE_MARK_MASK (7 << 3)
#define UFTRACE_MARK (5 << 3)
#define UFTRACE_DEPTH_SHIFT 6
#define UFTRACE_DEPTH_LIMIT 1024
#define UFTRACE_ADDRESS_SHIFT 16

/* A longer string in a payload is cut, and ends in three dots. */
#define UFTRACE_STRING_LIMIT 98

/* As the kernel limits the name of a thread. */
#define UFTRACE_NAME_LIMIT 15

enum uftrace_event_id {
	UFTRACE_WATCH_CPU = 100011,
	UFTRACE_WATCH_VARIABLE,
	UFTRACE_CALLSITE,
	UFTRACE_SWITCH_IN = 200001,
	UFTRACE_SWITCH_OUT,
	UFTRACE_TASK_NEW = 200004,
	UFTRACE_TASK_EXIT,
	UFTRACE_TASK_NAME,
	UFTRACE_PREEMPTED,
	UFTRACE_EXTERNAL = 300000,
	UFTRACE_FIRST_PROBE = 1000000, /* named by events.txt */
};

/* What a read: event and its diff: event hold. */
struct uftrace_counter {
	uint32_t read_id, difference_id;
	const char *name, *unit;
	const char *fields[3];
};

/* NULL for any other event. */
const struct uftrace_counter *uftrace_counter_of(uint64_t id);

/* A new string, or NULL for an id that is not built in. */
char *uftrace_event_name(uint64_t id);

/* 0 for a name that is not built in. */
uint32_t uftrace_event_id(const char *name);

enum uftrace_fact_form {
	UFTRACE_FACT_TEXT,
	UFTRACE_FACT_QUOTED,
	UFTRACE_FACT_SECONDS, /* the fact is in ns */
	UFTRACE_FACT_MEMORY,
	UFTRACE_FACT_PAIR,
};

/* A line of `info`, and the facts of a catalog that it holds. */
struct uftrace_fact {
	const char *prefix;
	enum uftrace_fact_form form;
	const char *key, *second_key;
};

/* Ends with {}. */
extern const struct uftrace_fact uftrace_facts[];
