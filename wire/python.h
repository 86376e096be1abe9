/*
 * python: the messages about Python code, which follow REQUEST_PYTHON, and the values of its calls.
 *
 * A request is an enum python_request as a uint64_t, then a struct, then texts that end in NUL.
 */
#pragma once

#include "utils/base.h"

enum python_request {
	/*
	 * A uint64_t, the interpreter's module, and the names of symbols. The answer is a struct
	 * python_setup, and a uint64_t for each name: its address in the file, or 0.
	 */
	PYTHON_ASK_SETUP = 1,
	/* The files of the modules `encodings` and `__main__`, and the command line's words. */
	PYTHON_TELL_START,
	/*
	 * A struct python_question, and four texts: the module's name, the function's, the code's
	 * file and the module's. The answer is a struct python_verdict.
	 */
	PYTHON_ASK_FUNCTION,
	/* For each frame that is in progress, outermost first, a struct python_open_frame. */
	PYTHON_TELL_FRAMES,
	/* A uint64_t: an enum python_gap. */
	PYTHON_TELL_GAP,
	/* Nothing: no frame will report its end, and PYTHON_TELL_FRAMES follows some time. */
	PYTHON_TELL_PAUSE,
};

#define PYTHON_ADDRESS_IS_SLOT (1ULL << 63) /* the symbol's address is stored there */

struct python_setup {
	uint32_t minor_version; /* 0 if Python is not to be traced */
	uint32_t string_size;
	uint32_t budget_millionths; /* of the time, which untimed calls may take; or 0 for no limit
				     */
	uint32_t report_ns;         /* what such a call takes */
	uint8_t is_free_threaded, is_attached;
	uint8_t shows_library_calls, shows_library_inside;
	uint8_t asks_of_each_function; /* otherwise a verdict on a library's file holds for all */
	uint8_t counters_per_function; /* a second one is for hidden calls */
	uint8_t counts_always;
	uint8_t unused;
};

enum python_subject {
	PYTHON_FILE,
	PYTHON_CODE,
	PYTHON_BUILTIN,
};

struct python_question {
	uint32_t module; /* the interpreter's */
	uint32_t subject;
	uint32_t line;
};

enum python_verdict_flags {
	PYTHON_IS_PROGRAM = 1 << 0, /* otherwise it is a library's */
	PYTHON_IS_IGNORED = 1 << 1, /* its calls are neither timed nor counted */
	PYTHON_MAY_COUNT = 1 << 2,
	PYTHON_KEEPS_RESULT = 1 << 3,
};

struct python_verdict {
	uint64_t arguments; /* bit N - 1: capture the Nth */
	uint32_t id;        /* 0 for a file */
	uint32_t flags;
};

struct python_open_frame {
	uint64_t sp; /* or 0 if it is not known */
	uint32_t tid, id;
};

enum python_gap {
	PYTHON_GAP_NO_TOOL,
	PYTHON_GAP_NO_THREAD,
	PYTHON_GAP_NO_PAUSE,
	PYTHON_GAP_SUBINTERPRETER,
	PYTHON_GAP_PROFILERS,
	PYTHON_GAP_STRANGE_BUILD,
	PYTHON_GAPS
};

/* The payload of a call's event is a run of values. Each is this, and then `size` bytes. */
struct __attribute__((packed)) python_value {
	uint16_t size;
	uint8_t kind;
	uint8_t number; /* of the argument, or 0 for the result */
	uint8_t is_cut;
};

enum python_value_kind {
	PYTHON_NONE,
	PYTHON_FALSE,
	PYTHON_TRUE,
	PYTHON_INT,    /* two's complement, little-endian, of any size */
	PYTHON_FLOAT,  /* a double */
	PYTHON_STRING, /* UTF-8 */
	PYTHON_BYTES,
	PYTHON_OTHER, /* the name of its type */
};

#define PYTHON_LARGEST_INT 128 /* bytes */
