#include "views/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "utils/clock.h"
#include "utils/log.h"
#include "views/pager.h"

static const struct {
	const char *terminal, *style;
} colors[] = {
	[COLOR_RED] = { "91", "color:red" },         [COLOR_GREEN] = { "32", "color:green" },
	[COLOR_BLUE] = { "94", "color:blue" },       [COLOR_YELLOW] = { "33", "color:yellow" },
	[COLOR_MAGENTA] = { "35", "color:magenta" }, [COLOR_CYAN] = { "36", "color:cyan" },
	[COLOR_BOLD] = { "1", "font-weight:bold" },  [COLOR_GRAY] = { "90", "color:gray" },
};

static bool terminal_takes_color(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool output_wants_color(struct output_options options)
{
	return options.color == COLOR_AUTO ? terminal_takes_color() : options.color == COLOR_ALWAYS;
}

void output_open(struct output *output, struct output_options options, bool is_html)
{
	bool is_terminal = isatty(STDOUT_FILENO);
	bool suits_color = is_html || (is_terminal && terminal_takes_color());

	*output = (struct output){
		.is_colored = options.color == COLOR_ALWAYS ||
			      (options.color == COLOR_AUTO && suits_color),
		.is_html = is_html,
		.is_on_screen = is_terminal,
		.wants_pager = is_terminal && !options.no_pager,
		.fd = STDOUT_FILENO,
	};
	if (is_html)
		text_add(&output->text,
			 "<html>\n<head></head>\n"
			 "<body style='background-color:black;color:white;'>\n<pre>\n");
}

struct error *output_open_file(struct output *output, const char *path)
{
	*output = (struct output){ .fd = STDOUT_FILENO, .path = path };
	if (path)
		output->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (output->fd < 0)
		return error_errno("cannot create %s", path);
	if (path && isfdtype(output->fd, S_IFREG) == 1 &&
	    (fchmod(output->fd, 0600) || ftruncate(output->fd, 0))) {
		struct error *err = error_errno("cannot make %s private; remove it first", path);

		close(output->fd);
		return err;
	}
	output->is_on_screen = isatty(output->fd);
	return NULL;
}

void output_notice(struct output *output, const char *notice)
{
	if (!output->wants_pager || !isatty(STDERR_FILENO))
		return log_notice("%s", notice);
	text_add(&output->text, "calltrail: ");
	output_foreign(output, notice);
	text_add_char(&output->text, '\n');
}

void output_take_notice(struct output *output, char *notice)
{
	if (notice)
		output_notice(output, notice);
	free(notice);
}

bool output_flush(struct output *output)
{
	if (output->wants_pager && output->text.count) {
		int fd = pager_start();

		output->fd = fd >= 0 ? fd : output->fd;
		output->wants_pager = false;
	}
	for (size_t done = 0; done < output->text.count && !output->failure;) {
		ssize_t written =
			write(output->fd, output->text.items + done, output->text.count - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			output->failure =
				error_errno("cannot write %s", output->path ?: "the output");
	}
	output->text.count = 0;
	return !output->failure;
}

struct error *output_close(struct output *output, struct error *err)
{
	if (output->is_html)
		text_add(&output->text, "</pre>\n</body>\n</html>\n");
	output_flush(output);
	pager_finish();
	if (output->path && close(output->fd) != 0 && !output->failure)
		output->failure = error_errno("cannot write %s", output->path);
	vec_free(&output->text);
	if (err)
		error_free(output->failure);
	return err ?: output->failure;
}

void output_protect_from(struct output *output, size_t start)
{
	if (!output->is_html || output->text.count == start)
		return;

	auto_vec struct bytes plain = {};

	bytes_add(&plain, output->text.items + start, output->text.count - start);
	output->text.count = start;
	text_add_html(&output->text, plain.items, plain.count);
}

void output_foreign(struct output *output, const char *text)
{
	size_t start = output->text.count;

	text_add_escaped(&output->text, text);
	output_protect_from(output, start);
}

void output_begin_color(struct output *output, enum color color)
{
	if (!output->is_colored || color == COLOR_NONE)
		return;
	text_add(&output->text, output->is_html ? "<span style='" : "\033[");
	text_add(&output->text, output->is_html ? colors[color].style : colors[color].terminal);
	text_add(&output->text, output->is_html ? "'>" : "m");
}

void output_end_color(struct output *output, enum color color)
{
	if (output->is_colored && color != COLOR_NONE)
		text_add(&output->text, output->is_html ? "</span>" : "\033[0m");
}

struct scaled {
	uint64_t whole;
	unsigned part; /* thousandths; but seconds of a minute, or minutes of an hour */
	const char *unit;
	enum color color;
};

static inline struct scaled scale(uint64_t ns)
{
	uint64_t seconds = ns / NS_PER_SECOND;

	if (ns < 1000000)
		return (struct scaled){ ns / 1000, ns % 1000, "us", COLOR_NONE };
	if (!seconds)
		return (struct scaled){ ns / 1000000, ns / 1000 % 1000, "ms", COLOR_GREEN };
	if (seconds < 60)
		return (struct scaled){ seconds, ns / 1000000 % 1000, " s", COLOR_YELLOW };
	if (seconds < 3600)
		return (struct scaled){ seconds / 60, seconds % 60, " m", COLOR_RED };
	return (struct scaled){ MIN(seconds / 3600, 999), seconds / 60 % 60, " h", COLOR_RED };
}

static inline void add_unit(struct output *output, const struct scaled *time)
{
	if (unlikely(time->color))
		output_begin_color(output, time->color);
	bytes_add(&output->text, time->unit, 2);
	if (unlikely(time->color))
		output_end_color(output, time->color);
}

void output_duration(struct output *output, uint64_t ns)
{
	if (!ns || output->hides_times) {
		text_repeat(&output->text, ' ', DURATION_WIDTH);
		return;
	}

	struct scaled time = scale(ns);
	uint64_t whole = time.whole, part = time.part;
	/* A byte a letter, made in a register: reading back single stores would stall. */
	uint64_t number = (whole >= 100 ? '0' + whole / 100 : ' ') |
			  (whole >= 10 ? '0' + whole / 10 % 10 : ' ') << 8 |
			  ('0' + whole % 10) << 16 | '.' << 24 | ('0' + part / 100) << 32 |
			  ('0' + part / 10 % 10) << 40 | ('0' + part % 10) << 48 |
			  (uint64_t)' ' << 56;

	bytes_add(&output->text, &number, sizeof(number));
	add_unit(output, &time);
}

void output_uncertain_duration(struct output *output, uint64_t ns)
{
	struct scaled time = scale(ns);
	auto_free char *number = xasprintf("~%u.%03u", (unsigned)time.whole, time.part);
	const size_t width = DURATION_WIDTH - strlen(" ms");

	/* A digit gives way to the mark where there is no room for both. */
	text_printf(&output->text, "%*.*s ", (int)width, (int)width, number);
	add_unit(output, &time);
}

void output_signed_duration(struct output *output, char sign, uint64_t ns, enum color color)
{
	struct scaled time = scale(ns);

	if (output->hides_times) {
		text_repeat(&output->text, ' ', DURATION_WIDTH + 1);
		return;
	}
	text_repeat(&output->text, ' ', (size_t)(time.whole < 100) + (size_t)(time.whole < 10));
	output_begin_color(output, color);
	text_printf(&output->text, "%c%u.%03u", sign, (unsigned)time.whole, time.part);
	output_end_color(output, color);
	text_add_char(&output->text, ' ');
	add_unit(output, &time);
}

void output_timestamp(struct output *output, uint64_t ns, size_t width)
{
	if (output->hides_times) {
		text_repeat(&output->text, ' ', width);
		return;
	}
	text_add_decimal(&output->text, ns / NS_PER_SECOND, width > 10 ? width - 10 : 0);

	/* The leading 1 keeps the zeros, and gives way to the point. */
	size_t point = output->text.count;

	text_add_decimal(&output->text, NS_PER_SECOND + ns % NS_PER_SECOND, 0);
	output->text.items[point] = '.';
}

void output_nanoseconds(struct output *output, uint64_t ns, const char *absent)
{
	if (output->hides_times)
		text_add(&output->text, absent);
	else
		text_add_decimal(&output->text, ns, 0);
}
