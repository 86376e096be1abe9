/*
 * top: the view of `top`. It shows the busiest functions of the last few seconds.
 *
 * It owns the terminal from top_open() to top_close(), and works only when its relay is called.
 * When the user quits, it raises SIGTERM, which asks the recorder to end.
 */
#pragma once

#include "analysis/relay.h"
#include "analysis/view_options.h"
#include "views/output_options.h"

struct top_options {
	const char *title;
	uint64_t window_ns; /* 0 for the default */
	enum compensation compensation;
	const struct filter_options *filter; /* that the recorder applies */
	struct output_options output;
};

struct top;

/* Call it just before the program starts, since the program inherits the streams that it sets. */
struct error *top_open(const struct top_options *options, struct top **out);

/* The relay to give to the recorder. It belongs to the view. */
struct relay *top_relay(struct top *top);

bool top_has_quit(const struct top *top);

/* Shows the last figures until the user quits, so that those of a short program can be read. */
void top_wait_for_quit(struct top *top);

/* Restores the terminal, prints what the program wrote and frees the view. */
void top_close(struct top *top);
