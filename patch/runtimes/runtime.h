/*
 * runtime: what calltrail knows of one libc, language or tool that a program may contain.
 *
 * Each has a file in this folder, which defines one struct runtime, and a row in runtimes.c. Every
 * member is optional. Lists end with an entry whose name is NULL.
 */
#pragma once

#include "patch/scan/survey.h"

/* A function that is hooked where it is defined, whether or not it is traced. */
struct runtime_tap {
	const char *name;
	enum tap tap;      /* TAP_NONE for one that only needs to see its true return address */
	bool has_true_end; /* it may return through a slot, whatever a scan of its code says */
};

/* How the end of a traced call is seen, if the function is this runtime's own. */
enum call_end {
	END_AS_FLAGGED,
	END_BY_SLOT,      /* in spite of the flags */
	END_BY_LATE_SLOT, /* see TAP_LATE_SLOT */
	END_AT_ONCE,      /* see TAP_RETURNS_ZERO */
};

/* What holds for calls of a name. But for `end`, that is so whichever module defines it. */
struct runtime_call {
	const char *name;
	bool is_prefix;   /* of many names */
	bool is_plumbing; /* the compiler or the start-up code calls it: not traced */
	uint8_t flags;    /* enum patch_flags */
	enum call_end end;
	enum tap tap;                         /* for the caller's GOT slot */
	enum instrumentation instrumentation; /* that the caller was built with */
};

/* For functions without DWARF. Each text is words joined by spaces; types are libc_types.c's. */
struct runtime_prototype {
	const char *result, *parameters, *names;
};

struct tap_search;

struct runtime {
	/*
	 * Whether a module contains it. `symbols` is NULL unless they are loaded. Without this
	 * function, taps are looked for in every module.
	 */
	bool (*is_in)(const struct elf_file *file, const struct symbols *symbols);

	/* For a module that contains it. */
	bool (*needs_symbols)(const struct elf_file *file); /* to find its taps */
	const struct runtime_tap *taps;
	void (*find_other_taps)(struct tap_search *search); /* those that a name does not settle */
	struct plan_jump_buffer (*jump_buffer)(const struct arch_cpu *cpu);
	const char *(*refusal)(const struct elf_file *file); /* to patch it: a reason, or NULL */
	bool walks_own_stack; /* so no call from that module gets a slot */
	bool is_sanitizer;    /* so no call at all does, unless its TAP_SANITIZER_WALK is hooked */
	bool owns_signals;    /* see PLAN_OWNS_SIGNALS */

	/* For every module. */
	const struct runtime_call *calls;
	const struct runtime_prototype *prototypes;
	void (*amend_symbols)(const struct elf_file *file, struct frames *frames,
			      struct symbols *symbols);
	void (*amend_survey)(const struct elf_file *file, struct frames *frames,
			     const struct symbols *symbols, struct survey *survey);
};

extern const struct runtime cxx_runtime, glibc_runtime, go_runtime, instrumentation_runtime,
	libc_runtime, libunwind_runtime, musl_runtime, ocaml_runtime, posix_runtime, python_runtime,
	sanitizers_runtime;
