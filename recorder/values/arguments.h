/*
 * arguments: what -A, -R, -a, -W and the triggers capture inside the program, and what it means.
 *
 * For each function it compiles a plan: a program of wire/capture.h for the entry and one for the
 * return. It later turns what those wrote into values (trace/value.h) and events (trace/event.h).
 * Files that it is given must stay open until arguments_free(). Not safe in threads.
 */
#pragma once

#include "binary/elf/absence.h"
#include "recorder/values/arguments_numbers.h"
#include "trace/filter/spec.h"
#include "trace/filter/spec_list.h"
#include "utils/words.h"

/* The program takes these down itself, by a plan that was made when the function was patched. */
#define CAPTURING_ACTIONS                                                                          \
	(ACTION_ARGUMENT | ACTION_RETVAL | ACTION_AUTO_ARGS | ACTION_READ | ACTION_CALLSITE |      \
	 ACTION_CONDITION)

struct capture_config {
	struct spec_list arguments, results, watches;
	bool automatic;
	bool wants_stacks; /* set by a command: an EVENT_NAME_STACK for each call */
	uint64_t string_size;
};

struct arguments;

/* `triggers` are filter_rules_items(), and must outlive it. `symbol_directory` may be NULL. */
struct error *arguments_new(const struct capture_config *options, struct pattern_style style,
			    const struct items *triggers, const char *symbol_directory,
			    struct arguments **out);
void arguments_free(struct arguments *arguments);

/* False if no function can get a plan. */
bool arguments_wanted(const struct arguments *arguments);

/* Whether an -A or -R spells out this name, as it is shown. */
bool arguments_spell_out(const struct arguments *arguments, const char *name);

struct traced_function {
	struct elf_file *file;       /* the module whose bias the programs will get */
	uint64_t address;            /* in that file; not read for a library call */
	const char *symbol;          /* mangled, or "" */
	const char *name;            /* as shown */
	const struct words *aliases; /* its other names, or NULL */
	const char *module_path;
	bool is_library_call, is_go;
	struct elf_file *defining_file; /* of a library call, or NULL */
	uint64_t defining_address;      /* 0 if unknown, as for an ifunc */
};

struct capture_plan;

/* NULL if nothing is captured. A plan lives until arguments_free(). */
const struct capture_plan *arguments_plan(struct arguments *arguments,
					  const struct traced_function *given);

struct value_choice;

/* In place of a plan, for an interpreted function. It has a name and a module's path only. */
void arguments_choose(struct arguments *arguments, const struct traced_function *function,
		      struct value_choice *out);

/* The most bytes of a string that are captured. */
size_t arguments_string_size(const struct arguments *arguments);

/* The program for the entry or the return, which may be empty. */
struct cursor capture_plan_program(const struct capture_plan *plan, bool of_return);

/* Two of them: for the entry, and for the return. NULL if neither has any. */
const struct plain_numbers *capture_plan_numbers(const struct capture_plan *plan);

/* What one run of a program wrote. The bytes are not trusted. */
struct capture_sample {
	const struct capture_plan *plan;
	bool is_return;
	uint64_t frame; /* the same at a call's entry and return: its stack pointer */
	const void *data;
	size_t size;
};

/* Payloads are valid during the call only; an event's name is a constant. */
struct capture_sink {
	void *context;
	/* The module at an address of the sample's process, or NULL. */
	struct elf_file *(*find_module)(void *context, uint64_t address, uint64_t *bias);
	void (*event)(void *context, const char *name, const void *payload, size_t size);
	/* The entry or the exit itself. Its payload may be empty. */
	void (*call)(void *context, const void *payload, size_t size);
};

/* What one thread's samples have shown so far. It starts as NULL. */
struct capture_history;

/* Calls `call` exactly once, and `event` before and after it in the order of the trace. */
void arguments_decode(struct arguments *arguments, struct capture_history **history,
		      const struct capture_sample *sample, const struct capture_sink *sink);
void capture_history_free(struct capture_history *history);

/* Visits those of the facts "argspec", "retspec" and "auto_args" that apply, for `info`. */
void arguments_describe(const struct arguments *arguments,
			void (*visit)(void *context, const char *key, const char *value),
			void *context);

/* Gives a notice for each -A, -R or -W that found nothing among the functions planned so far. */
void arguments_report_unmatched(struct arguments *arguments, struct absence_explainer explainer);
