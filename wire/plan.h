/*
 * plan: the messages between libmcount and the recorder.
 *
 * Whenever the set of loaded modules changes, libmcount lists them, and the recorder answers with
 * a plan for each new one. libmcount reports what it could not carry out.
 */
#pragma once

#include "utils/base.h"

/* A request is one of these, as a uint64_t, and then its items. */
enum request_type {
	REQUEST_PLANS = 1, /* struct listed_module, each followed by its name */
	REQUEST_FAILURES,  /* struct plan_failure */
	REQUEST_LEAVE,     /* a uint64_t: the status with which the process is about to exit */
	REQUEST_ATTACH,    /* nothing: the process has threads, and is to be patched from outside */
	REQUEST_EXEC,      /* nothing: a static program follows. A reply promises to watch for it */
	REQUEST_PYTHON,    /* see wire/python.h */
};

enum listed_state {
	LISTED_KEPT,
	LISTED_NEW,
	LISTED_GONE,
};

#define NO_MODULE UINT32_MAX

struct listed_module {
	uint64_t bias;
	uint64_t dynamic;   /* where its dynamic section lies */
	uint32_t module;    /* from its plan, unless it is new */
	uint16_t name_size; /* with its NUL, rounded up to 8 */
	uint8_t state;
	uint8_t is_executable;
};

/*
 * How a libc's setjmp() saves the stack pointer: it xors it with a secret, the guard, rotates that
 * to the left, and stores it as one word of the jmp_buf.
 */
struct plan_jump_buffer {
	uint16_t sp_word;
	uint8_t rotation;
	uint8_t is_guarded;
	int32_t guard_at; /* from the thread pointer; if 0, arch_jump_sample reveals the guard */
};

/* Where a Go program's runtime keeps what differs between its versions. Zero for any other. */
struct plan_go_layout {
	uint32_t id_at, start_at; /* g.goid and g.startpc */
	uint32_t slots_at;        /* m.tls, whose later words the runtime does not use */
	uint32_t recovery;        /* the function that ends a panic */
};

/* A plan is this, then its ranges, patches, edits and programs. Offsets count from `base`. */
struct plan {
	uint64_t size;     /* of it all; a multiple of 8 */
	uint64_t identity; /* equal plans have equal identities */
	uint64_t base;     /* the module's lowest address, without the bias */
	uint32_t extent;   /* the offset of its end */
	uint32_t module;   /* or NO_MODULE */
	uint32_t range_count, patch_count, edit_count, programs_size;
	uint64_t flags;
	struct plan_jump_buffer jump_buffer; /* for its TAP_LONGJMP */
	struct plan_go_layout go;
};

enum plan_flags {
	PLAN_FORBIDS_SLOTS = 1, /* the module walks stacks, and no tap can hide slots from it */
	PLAN_OWNS_SIGNALS = 2,  /* its runtime sets up signals without libc, and reports crashes */
	PLAN_LACKS_SIGACTION = 4, /* it is a static program that cannot ask libc about handlers */
};

enum range_kind {
	RANGE_FOREIGN, /* code that may inspect its callees' return addresses; listed first */
	RANGE_CODE,    /* a segment */
};

struct plan_range {
	uint32_t start, end;
	uint32_t kind;
	uint32_t protection; /* PROT_* */
};

enum patch_form {
	FORM_NONE,
	FORM_JUMP,      /* the first instructions give way to a jump */
	FORM_HOP,       /* they give way to a short jump, to a jump at `island` */
	FORM_CALLERS,   /* the function stays as it is; edits redirect all who call it */
	FORM_IMPORT,    /* `address` is a GOT slot; edits redirect all who call through it */
	FORM_ANNOUNCED, /* no code changes: the function announces itself to TAP_ANNOUNCE_CALL */

	/*
	 * Edits redirect the program's own calls of a library that is linked into it. The function
	 * is at `companion`, and `address` lies beyond the module.
	 */
	FORM_LINKED_CALL,

	/*
	 * Some instructions of the Go function at `companion` give way to a jump. Their copy has a
	 * hook at `point` and, with PATCH_HOOKS_EXITS, one before each return and each tail call.
	 * The patches of one function share its id. One with an `island` is a hop, and that island
	 * may lie in what another of them overwrites.
	 */
	FORM_GO,
};

/* What a patch's stub does by itself, before any handler. */
enum stub_parts {
	STUB_COUNTS = 1 << 0,        /* it counts the call in place of timing it, once told to */
	STUB_HIDES = 1 << 1,         /* it skips a call that lies in the thread's hidden range */
	STUB_COUNTS_HIDDEN = 1 << 2, /* and counts that, in the counter after its own */
	STUB_KEEPS_FLAGS = 1 << 3,   /* the condition flags may be live at the function's entry */
	STUB_USES_TABLE = 1 << 4,    /* added by libmcount: see arch/thread_table.h */
	STUB_SHAPES = 1 << 5,
};

/* What a call means for the filters -F, -N and -D (libmcount/scope.h). */
enum scope_role {
	SCOPE_FOLLOWED = 1 << 0, /* without this, no filter runs in the program */
	SCOPE_SELECTS = 1 << 1,
	SCOPE_MUTES = 1 << 2,
	SCOPE_SETS_LEVELS = 1 << 3,
	SCOPE_IS_CONDITIONAL = 1 << 4, /* only the recorder can tell whether those apply */
};

#define SCOPE_ANY_LEVELS UINT8_MAX

enum patch_flags {
	PATCH_TRACED = 1 << 0,
	PATCH_NO_SLOT = 1 << 1,
	PATCH_READS_RETURN = 1 << 2, /* even a tail call must bring it the true return address */
	PATCH_CALLS_NOTHING = 1 << 3,
	PATCH_DORMANT = 1 << 4,  /* it runs untraced until one of the user's signals comes */
	PATCH_COUNTED = 1 << 5,  /* from the start */
	PATCH_RETRACTS = 1 << 6, /* a short call takes its entry back */
	PATCH_HOOKS_EXITS = 1 << 7,
};

/* Functions whose calls libmcount must know of, traced or not. */
enum tap {
	TAP_NONE,
	TAP_LOADER,
	TAP_EXEC,
	TAP_EXEC_AT,
	TAP_EXEC_OPEN_FILE,
	TAP_EXIT,
	TAP_FORK,
	TAP_VFORK,
	TAP_CLONE,
	TAP_CLONE3,
	TAP_LONGJMP,
	TAP_SET_CONTEXT,
	TAP_SWAP_CONTEXT,
	TAP_CATCH,
	TAP_BACKTRACE, /* `companion` is _Unwind_GetIP */
	TAP_GET_CFA,
	TAP_FIND_FDE,
	TAP_FIND_OBJECT,
	TAP_LIST_MODULES, /* dl_iterate_phdr */
	TAP_ANNOUNCE_CALL,
	TAP_ANNOUNCE_RETURN,
	TAP_NAME_THREAD,
	TAP_PRCTL,
	TAP_SYSTEM_CALL,
	TAP_SET_LIMIT,
	TAP_SET_LIMIT_OF,
	TAP_LOCK_ALL,
	TAP_PROFILER, /* what mcount calls, with the caller's return address */
	TAP_STEP_GNU,
	TAP_STEP_LLVM, /* `companion` is unw_get_reg, and unw_set_reg its neighbour */
	TAP_RAISE,
	TAP_SET_IP,
	TAP_SANITIZER_WALK,
	TAP_SANITIZER_UNWIND,
	TAP_RETURNS_ZERO, /* it returns 0 at once, like setjmp: both events are written on entry */
	TAP_PYTHON_RUNS,  /* this and the next five: see libmcount/python/python.h */
	TAP_PYTHON_SET_PROFILE,
	TAP_PYTHON_SET_PROFILE_OF,
	TAP_PYTHON_ENSURE_STATE,
	TAP_PYTHON_NEW_STATE,
	TAP_PYTHON_NEW_INTERPRETER,
	TAP_LATE_SLOT, /* see libmcount/taps/late_slot.h */
	TAP_INSERT_SLOT,
	TAP_EXIT_STATUS, /* as TAP_EXIT, without waiting for the recorder */
	TAP_LOCK,        /* `companion` is a lock_operation() */
	TAP_SIGACTION,   /* this and the next five: see libmcount/taps/crash.h */
	TAP_SIGALTSTACK,
	TAP_ABORT,
	TAP_SEND_SIGNAL,
	TAP_OPEN,
	TAP_OPEN_AT,

	/* See libmcount/go/. */
	TAP_GO_SIGNAL,
	TAP_GO_PREEMPTION_ENDS,
	TAP_GO_SYSTEM_CALL,
	TAP_GO_VFORK,
	TAP_GO_RUNS, /* this and the rest follow the scheduler */
	TAP_GO_PARKS,
	TAP_GO_IS_PREEMPTED,
	TAP_GO_ENDS,
};

#define NO_POINT UINT8_MAX

/* Patches are sorted by address. */
struct plan_patch {
	uint32_t address;
	uint32_t island;
	uint32_t companion;
	uint32_t id;        /* for its events */
	uint32_t programs;  /* 1 + the offset of its struct plan_programs, or 0 */
	uint16_t check;     /* plan_check() of the bytes from `address` to the end of those moved */
	uint16_t copy_size; /* room for the moved code */
	uint8_t form, flags, tap;
	uint8_t kept;        /* bytes at `address` that stay: a landing pad */
	uint8_t moved;       /* bytes after those that move */
	uint8_t overwritten; /* bytes after those that change */
	union {
		int16_t neighbour;   /* how far a second companion lies from the first */
		uint16_t tail_calls; /* with FORM_GO: bit N is set if the Nth jump is one */
	};
	uint32_t counter; /* with STUB_COUNTS or STUB_COUNTS_HIDDEN */
	uint8_t stub_parts, scope_role;
	uint8_t levels; /* with SCOPE_SETS_LEVELS: of calls that are shown, with its own */
	uint8_t point;  /* with FORM_GO: the offset of the function's entry or its tap, or NO_POINT
			 */
};

enum edit_kind {
	EDIT_TO_STUB, /* a call of the patch's function */
	EDIT_TO_COPY, /* a branch to an instruction that has moved */
};

/* Redirects one instruction: by way of a jump at `island`, if that is not 0. */
struct plan_edit {
	uint32_t address;
	uint32_t island;
	uint32_t patch;
	uint16_t check; /* of the instruction */
	uint8_t size, kind;
};

/* What to capture (wire/capture.h). The two programs follow, each padded to 8 bytes. */
struct plan_programs {
	uint32_t entry_size, return_size;
};

enum failure_cause {
	FAILURE_NO_ROOM,
	FAILURE_NOT_EXECUTABLE,
	FAILURE_NOT_WRITABLE,
	FAILURE_CHANGED,
	FAILURE_IMMOVABLE,
	FAILURE_SHADOW_STACK,
	FAILURE_IN_USE,
	FAILURE_SPANS_PAGES,
	FAILURE_TOO_MANY,
	FAILURE_CAUSES
};

#define EVERY_PATCH UINT32_MAX

struct plan_failure {
	uint32_t module;
	uint32_t id; /* or EVERY_PATCH */
	uint32_t cause;
	int32_t error; /* an errno, or 0 */
};

/* Where the patch's function is, or the pointer to it. */
static inline uint32_t plan_destination(const struct plan_patch *patch)
{
	return patch->form == FORM_LINKED_CALL ? patch->companion : patch->address;
}

/* What the planner knows the patch's function by. */
static inline uint32_t plan_owner(const struct plan_patch *patch)
{
	return patch->form == FORM_GO ? patch->companion : patch->address;
}

static inline const struct plan_range *plan_ranges(const struct plan *plan)
{
	return (const void *)(plan + 1);
}

static inline const struct plan_patch *plan_patches(const struct plan *plan)
{
	return (const void *)(plan_ranges(plan) + plan->range_count);
}

static inline const struct plan_edit *plan_edits(const struct plan *plan)
{
	return (const void *)(plan_patches(plan) + plan->patch_count);
}

static inline const uint8_t *plan_program_bytes(const struct plan *plan)
{
	return (const void *)(plan_edits(plan) + plan->edit_count);
}

/* Tells the code that was scanned from code that a debugger or another tool has changed. */
static inline uint16_t plan_check(const uint8_t *code, size_t size)
{
	uint16_t check = 0;

	for (size_t i = 0; i < size; i++)
		check = (uint16_t)(check * 257 + code[i]);
	return check;
}

_Static_assert(sizeof(struct plan) % 8 == 0 && sizeof(struct plan_patch) % 8 == 0 &&
		       sizeof(struct plan_edit) % 8 == 0,
	       "the parts of a plan stay aligned");
