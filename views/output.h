/*
 * output: where a view's text goes: stdout, a pager or a file, plain, coloured or as HTML.
 *
 * A view appends to `text` and ends each line here. The pager starts with the first write, so
 * notices and progress come before it. After a failed write, text is dropped.
 */
#pragma once

#include "trace/filter/spec.h"
#include "utils/text.h"
#include "views/output_options.h"

struct output {
	struct bytes text;
	bool is_colored, is_html;
	bool is_on_screen; /* a terminal, directly or through the pager */
	bool wants_pager;
	bool hides_times; /* the recording has none */
	int fd;
	const char *path; /* or NULL */
	struct error *failure;
};

void output_open(struct output *output, struct output_options options, bool is_html);

/* On a terminal: by --color, NO_COLOR and TERM. */
bool output_wants_color(struct output_options options);

/* Without colour or a pager, to `path`, or to stdout if that is NULL. */
struct error *output_open_file(struct output *output, const char *path);

/* Writes the rest and waits for the pager. Returns `err`, or else the first failure to write. */
struct error *output_close(struct output *output, struct error *err);

/* These return false once a write has failed. */
bool output_flush(struct output *output);

static inline bool output_flush_if_full(struct output *output)
{
	return likely(output->text.count < (64 << 10)) || output_flush(output);
}

static inline bool output_end_line(struct output *output)
{
	text_add_char(&output->text, '\n');
	return output_flush_if_full(output);
}

/* Text that is safe on a terminal; as HTML it is escaped. */
static inline void output_label(struct output *output, const char *label)
{
	if (unlikely(output->is_html))
		text_add_html(&output->text, label, strlen(label));
	else
		text_add(&output->text, label);
}

/* Any text from outside. */
void output_foreign(struct output *output, const char *text);

/* Escapes as HTML, if need be, what was appended from `start` on. */
void output_protect_from(struct output *output, size_t start);

void output_begin_color(struct output *output, enum color color);
void output_end_color(struct output *output, enum color color);

#define DURATION_WIDTH 10

/* "  1.234 us", cut and not rounded; blank for 0. */
void output_duration(struct output *output, uint64_t ns);

/* The same a column wider, with a sign and the number in `color`. */
void output_signed_duration(struct output *output, char sign, uint64_t ns, enum color color);

/* A time as a bare number, or `absent`. */
void output_nanoseconds(struct output *output, uint64_t ns, const char *absent);

/* SECONDS.NANOSECONDS, padded on the left. */
void output_timestamp(struct output *output, uint64_t ns, size_t width);

/* As output_duration(), with a ~ before it: it is smaller than the error of its correction. */
void output_uncertain_duration(struct output *output, uint64_t ns);

/* Call it before adding text. A pager would hide stderr, so the notice then goes to the pager. */
void output_notice(struct output *output, const char *notice);

/* The same for a notice that may be NULL, which it frees. */
void output_take_notice(struct output *output, char *notice);
