/* format: the numbers in uftrace's data directory, file version 4. */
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

enum uftrace_event_id {
	UFTRACE_FIRST_READ = 100001, /* read: and diff: events, up to the next */
	UFTRACE_WATCH_CPU = 100011,
	UFTRACE_WATCH_VARIABLE,
	UFTRACE_CALLSITE,
	UFTRACE_SWITCH_IN = 200001,
	UFTRACE_SWITCH_OUT,
	UFTRACE_TASK_NEW = 200004,
	UFTRACE_TASK_EXIT,
	UFTRACE_TASK_NAME,
	UFTRACE_PREEMPTED,
	UFTRACE_FIRST_PROBE = 1000000, /* named by events.txt */
};
