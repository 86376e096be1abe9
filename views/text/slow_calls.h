/*
 * slow_calls: the view of `slower`. It prints a line for each call as the call ends.
 *
 * It prints every call that reaches its relay: the recorder's filter drops the short ones.
 */
#pragma once

#include <time.h>

#include "analysis/relay.h"
#include "views/output_options.h"

struct slow_calls_options {
	enum demangle_style style;
	clockid_t clock; /* of the records' times */
	bool as_json;
	bool shows_callers;           /* from the stacks that the recorder captures */
	const char *symbol_directory; /* or NULL */
	enum color_mode color;
};

struct slow_calls;

struct slow_calls *slow_calls_open(const struct slow_calls_options *options);

/* The relay to give to the recorder. It belongs to the view. */
struct relay *slow_calls_relay(struct slow_calls *view);

/* Frees the view. Returns `err`, or else the first failure to write. */
struct error *slow_calls_close(struct slow_calls *view, struct error *err);
