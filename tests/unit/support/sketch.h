/*
 * sketch: a thread's records as one line of text, for tests.
 *
 *	main( a=7( +20 ) !linux:sched-out ?3 )
 *
 * `name(` is an entry, with its first argument after `=`, and `)` an exit. `+N` lets N ns pass,
 * `!name` is an event and `?N` a count of lost ones. `~` before `(` or `)` is FRAME_INHERITED.
 *
 * A function is 10 bytes for each letter of its name, lies in src/X.c, where X is its first
 * letter, and is a library call if its name starts with "lib".
 */
#pragma once

#include "trace/filter/filter.h"
#include "utils/text.h"

struct sketch {
	VEC(struct record) records;
	VEC(char *) functions;
	VEC(char *) events;
	VEC(void *) payloads;
};

void sketch_parse(struct sketch *sketch, const char *text);
void sketch_free(struct sketch *sketch);

/* Rules for the sketch's functions, from options as they are typed. */
struct filter_rules *sketch_rules(const struct sketch *sketch, const char *options,
				  enum filter_stage stage);

/* Turns records into text again, and checks their order and their depths. */
struct sketch_printer {
	const struct sketch *sketch;
	bool shows_times; /* as @N after each record */
	struct bytes text;
	uint64_t time;
	uint32_t depth;
};

/* `context` is the printer. */
void sketch_print(void *context, const struct record *record);

/* What the filter leaves of a sketch, as a new string. */
char *sketch_filter(const char *text, const char *options, enum filter_stage stage,
		    bool shows_times);
