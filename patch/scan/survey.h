/*
 * survey: how each function of a module can be hooked, or why it cannot.
 *
 * It reads every instruction of the module, to know all that may branch into a prologue. The result
 * does not depend on what the user selects: any subset of its functions can be patched together.
 */
#pragma once

#include "binary/elf/frames.h"
#include "binary/elf/symbols.h"
#include "utils/vec.h"
#include "wire/plan.h"

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_TOO_SHORT,
	OBSTACLE_BRANCHED_INTO,
	OBSTACLE_POINTED_INTO,
	OBSTACLE_IMMOVABLE,
	OBSTACLE_HOLDS_DATA,
	OBSTACLE_NOT_CALLED,
	OBSTACLE_THUNK,
	OBSTACLE_FOREIGN,
	OBSTACLE_SMALL_STACK,
	OBSTACLE_UNDESCRIBED,
	OBSTACLE_GO_UNKNOWN_RUNTIME,
	OBSTACLE_GO_ASSEMBLY,
	OBSTACLE_GO_SCHEDULER,
	OBSTACLE_GO_OLD_CONVENTION,
	OBSTACLE_GO_NO_GOROUTINE,
	OBSTACLE_GO_UNKNOWN_EXIT,
	OBSTACLE_GO_NO_ROOM_AT_ENTRY,
	OBSTACLE_GO_NO_ROOM_AT_EXIT,
	OBSTACLE_COUNT
};

/* The compiler has made the function call a tracer. */
enum instrumentation {
	INSTRUMENTED_NOT,
	INSTRUMENTED_MCOUNT,
	INSTRUMENTED_HOOKS, /* -finstrument-functions */
};

struct survey_function {
	uint64_t address, island;
	uint32_t size;
	uint16_t copy_size;
	uint8_t form;  /* FORM_NONE if there is an obstacle */
	uint8_t flags; /* enum patch_flags */
	uint8_t kept, moved, overwritten;
	uint8_t obstacle, instrumentation;
	bool is_of_runtime; /* of a libc or a language that is linked in: not traced by default */
};

/* An instruction to redirect when `owner` is hooked. */
struct survey_edit {
	uint64_t address, island;
	uint64_t owner; /* a function's address, or a GOT slot's */
	uint8_t size, kind;
};

struct survey_range {
	uint64_t start, end;
};

/* A function of a library that is linked into the module, which the module's own code calls. */
struct survey_linked_call {
	uint64_t owner;   /* of its edits: a GOT slot, or else an address beyond the module */
	uint64_t address; /* of the function, or 0 for an ifunc */
	const char *name, *library;
};

/* Each part but the last is sorted by address. */
struct survey {
	VEC(struct survey_function) functions;
	VEC(struct survey_edit) edits;
	VEC(struct survey_range) foreign; /* see RANGE_FOREIGN */
	VEC(struct survey_linked_call) linked_calls;
};

/* Why no code of this file can be patched, or NULL. */
const char *survey_refusal(const struct elf_file *file);

/* Large modules are read in threads, and their surveys are kept in the user's cache. */
void survey_module(struct elf_file *file, struct frames *frames, const struct symbols *symbols,
		   struct survey *out);

/* The same without the code in `skipped`, which follows other rules. */
void survey_module_but(struct elf_file *file, struct frames *frames, const struct symbols *symbols,
		       struct survey_range skipped, struct survey *out);

/* Reads only the functions at these addresses, which nothing else may branch into. */
void survey_some(struct elf_file *file, struct frames *frames, const uint64_t *addresses,
		 size_t count, struct survey *out);

/* The patch_flags that a call of this function needs, with all that it tail-calls. */
uint8_t survey_call_flags(struct elf_file *file, struct frames *frames, uint64_t address);

/* The functions whose addresses an ifunc's resolver takes. Returns how many it stored. */
size_t survey_resolver_choices(const struct elf_file *file, const struct survey *survey,
			       const struct symbol *resolver, uint64_t *out, size_t room);

/* Whether the patch of another function, or of a library call, has a part under this one's jump. */
bool survey_covers_other_patch(const struct survey *survey, const struct survey_function *function);

const struct survey_function *survey_find(const struct survey *survey, uint64_t address);
void survey_free(struct survey *survey);

const char *obstacle_text(enum obstacle obstacle);
