/*
 * store_format: the bytes of a recording. doc/format.md describes them in full.
 *
 * A recording is a directory with one append-only file: a header, then chunks. Integers are
 * little-endian, a varint is LEB128 and a text ends in NUL. Whatever a chunk refers to is defined
 * by an earlier one, so every prefix that ends on a chunk is a valid recording.
 */
#pragma once

#include "utils/base.h"

#define STORE_FILE_NAME "trace.ct"
#define STORE_MAGIC "calltrail\n\032" /* with its NUL, 12 bytes */
#define STORE_VERSION 1
#define STORE_CHUNK_MAGIC 0x6b6e6863 /* "chnk" */

/* No chunk's body, and no part once unpacked, is larger. */
#define STORE_MAX_PART_SIZE (64U << 20)

#define STORE_MAX_RECORDS 65536 /* in a chunk */

struct store_header {
	char magic[12];
	uint32_t version;
};

enum store_chunk_type {
	STORE_CATALOG = 1, /* one part: entries, each a varint store_entry_type and a blob */
	STORE_CALLS = 2,   /* a store_calls_index, then the parts of enum store_column */
	STORE_END = 3,     /* empty. A recording without it was cut short */
};

/* Checksums are CRC-32 as in zlib. Readers skip chunks of a type that they do not know. */
struct store_chunk {
	uint32_t magic;
	uint16_t type;
	uint16_t index_size;     /* bytes between this header and the body */
	uint32_t body_size;      /* the body is a run of parts */
	uint32_t body_checksum;  /* of the body */
	uint32_t index_checksum; /* of the 16 bytes before this field, then of the index */
};

/* `stored_size` bytes follow: the data itself if the sizes are equal, else one zstd frame. */
struct store_part {
	uint32_t size, stored_size;
};

/* What a reader needs in order to skip a chunk of calls, or to start in it. */
struct store_calls_index {
	uint64_t first_time, last_time;
	uint64_t longest;     /* ns, among the frames that close in this chunk, wherever opened */
	uint32_t task;        /* a STORE_TASK id */
	uint32_t records;     /* how many; also the size of the time column */
	uint32_t calls;       /* entries that count as calls */
	uint32_t events;      /* records that are RECORD_EVENT or RECORD_LOST */
	uint32_t open_depth;  /* frames open before the first record */
	uint32_t kept_depth;  /* of those, how many the task's previous chunk opened with, too */
	uint32_t min_depth;   /* the fewest frames open at any point */
	uint32_t close_depth; /* frames open after the last record */
};

enum store_column {
	/*
	 * The opening stack from kept_depth up to open_depth, outermost first. For each frame,
	 * three varints: function, frame_cause, and first_time less the time of its entry.
	 */
	STORE_COLUMN_STACK,
	/* A 16-bit store_token a record, and one more before each record that has a payload. */
	STORE_COLUMN_TOKENS,
	/* A byte a record: ns since the previous one (or first_time), or STORE_LONG_DELTA. */
	STORE_COLUMN_TIMES,
	/* For each STORE_LONG_DELTA, a varint: the ns. */
	STORE_COLUMN_LONG_TIMES,
	/* The operands of tokens, in order. */
	STORE_COLUMN_OPERANDS,
	STORE_COLUMN_COUNT
};

#define STORE_LONG_DELTA 255

enum store_token {
	STORE_TOKEN_RETURN,  /* an exit, FRAME_NORMAL */
	STORE_TOKEN_EXIT,    /* operand: frame_cause */
	STORE_TOKEN_ENTRY,   /* operands: function, frame_cause */
	STORE_TOKEN_EVENT,   /* operand: event type */
	STORE_TOKEN_LOST,    /* operand: count */
	STORE_TOKEN_PAYLOAD, /* operand: a blob, the payload of the next record. Not a record */
	STORE_TOKEN_FIRST_CALL = 16, /* and above: a call of function (token - FIRST_CALL) */
};

/*
 * An entry's fields are varints, or texts where marked $. Readers skip unknown entries and extra
 * fields. Ids of each kind count up from 0 in order of definition.
 */
enum store_entry_type {
	/* $key $value: one fact about the run. A later value replaces an earlier one. */
	STORE_INFO = 1,
	/* id $path $build_id (hex, or empty) */
	STORE_MODULE,
	/*
	 * id module address size store_function_flags $name $library
	 * The address is the ELF file's own. The name is mangled, or empty if there is none.
	 * The library, for a library call, is the base name of the file that defines it, if known.
	 */
	STORE_FUNCTION,
	/* function line $file */
	STORE_SOURCE,
	/* id time pid $executable: a program image starts, at launch or by exec */
	STORE_SESSION,
	/*
	 * id time session pid tid parent_pid store_task_flags $name
	 * One thread within one session: after exec the same tid is a new task, at depth 0.
	 */
	STORE_TASK,
	/* task time $name: the thread ended by this time, under this name (or empty) */
	STORE_TASK_END,
	/* time session pid module bias start end: the module is at [start, end) from then on */
	STORE_MAP,
	/* time session pid start end: this range is no longer mapped */
	STORE_UNMAP,
	/* id $name: a type of RECORD_EVENT, such as "read:page-fault" */
	STORE_EVENT_TYPE,
	/* module address $name $reason: a selected function that could not be traced */
	STORE_LEFT_OUT,
	/* count $text: something else that the trace lacks, as a sentence for the user */
	STORE_GAP,
	/* function time [store_culling]: from about then on, its calls are not timed */
	STORE_CULLED,
	/* function $symbol: another name at its address, or an ifunc that resolves to it */
	STORE_ALIAS,
	/* function module address size $name: these replace what the function was defined with */
	STORE_LATE_NAME = 40,

	/*
	 * time pid parent_pid session store_process_origin count $word...
	 * A process begins, or calls exec. The words are its command line; a fork has its parent's.
	 */
	STORE_PROCESS = 44,
	/* time pid status: as from wait(), plus 1; or 0 if that is not known */
	STORE_PROCESS_END,
	/* id module address start $symbol: an instruction in the function that begins at `start` */
	STORE_PLACE,
	/* place line $file $name: its statement, then each inlining call. The last has no name */
	STORE_PLACE_LINE,
	/*
	 * time pid tid signal code sender has_address address count, and for each frame,
	 * innermost first: place repeats omitted_after is_signal
	 */
	STORE_CRASH,
	/* session address offset $symbol: the lock at this address lies in a global variable */
	STORE_LOCK_NAME,
	/* id function address: an instruction that a sample found on a stack (trace/sample.h) */
	STORE_SAMPLED_ADDRESS = 50,
	/*
	 * sampled_address count, then for each of `count` frames, innermost first:
	 * $name $file line $definition_file definition_line
	 * The last frame is the address's own function, and has no name. The others are inlined.
	 */
	STORE_SAMPLED_LINES,
};

/* A later entry for the same function replaces an earlier one. */
enum store_culling {
	STORE_CULLED_UNCOUNTED, /* by --cull under a filter; also if the field is missing */
	STORE_CULLED_COUNTED,   /* by --cull: its later calls are in counts (trace/counts.h) */
	STORE_BUDGET_COUNTED,   /* likewise, by --overhead */
	STORE_BUDGET_UNPATCHED, /* by --overhead: its later calls are not even counted */
	STORE_BUDGET_UNTIMED,   /* likewise, because a filter could not judge them */
};

enum store_function_flags {
	STORE_FUNCTION_LIBRARY_CALL = 1, /* a call out of the module, through its PLT or GOT */
	STORE_FUNCTION_OF_RUNTIME = 2,   /* of a linked libc or runtime, or a library of Python's */
};

enum store_process_origin {
	STORE_PROCESS_SPAWNED, /* it is first seen after its exec */
	STORE_PROCESS_FORKED,
	STORE_PROCESS_EXEC,     /* a process that is known already runs another program */
	STORE_PROCESS_ATTACHED, /* it began before the recording */
};

enum store_task_flags {
	STORE_TASK_FORKED = 1,    /* the first thread of a child, which has its parent's maps */
	STORE_TASK_GOROUTINE = 2, /* no thread: `tid` is the id of a goroutine */
};
