/* arguments_events: what is captured as events beside a call: read=, callsite and -W. */
#pragma once

#include "recorder/values/arguments_values.h"

struct watched_variable {
	const char *name;
	bool was_found;
	uint64_t size,
		initial; /* from the first module that defines it; the size may be too large */
	bool is_set_by_loader; /* so the first value seen stands for the initial one */
	struct map places;     /* by module: the address of it, or of its GOT slot, or 0 */
	struct map slots;      /* the modules of the second kind */
};

/* Zero watches nothing. */
struct watches {
	bool of_cpu;
	VEC(struct watched_variable) variables;
};

/* "cpu" or "var:NAME". The text must outlive the watches. */
struct error *watches_add(struct watches *watches, const char *text);
void watches_report_unmatched(struct watches *watches);
void watches_free(struct watches *watches);

/* Where a program's output has these, or NOWHERE. */
struct event_positions {
	uint16_t cpu, return_address;
	uint16_t stack, stack_return_address;
	uint16_t counters[CAPTURE_SOURCE_COUNT];
	uint16_t variables[16];
};

struct event_wishes {
	struct watches *watches;
	uint32_t reads; /* enum read_source */
	bool wants_call_site, wants_stack;
};

void events_compile(const struct event_wishes *wishes, struct known_modules *modules,
		    struct elf_file *file, struct capture_program *program,
		    struct event_positions *out);

/* Of the read= triggers in `reads`, gives a notice for those that this machine cannot serve. */
void events_check_counters(uint32_t reads);

struct captured_events {
	const struct capture_output *output;
	const struct capture_sample *sample;
	const struct event_positions *positions;
	const struct watches *watches;
};

/* Passes on the call with its payload, and its events around it. */
void events_deliver(const struct captured_events *source, struct capture_history **history,
		    const struct bytes *payload);
