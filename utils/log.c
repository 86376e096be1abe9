#include "utils/log.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "utils/clock.h"
#include "utils/map.h"
#include "utils/text.h"

#define PROGRESS_DELAY_MS 500
#define PROGRESS_INTERVAL_MS 100
#define ERASE_LINE "\r\033[K"

static int log_fd = STDERR_FILENO;
static log_sink *diversion;
static void *diversion_context;
static int verbosity;
static const char *domains;

/* log_progress() sets these, and log_progress_end() or a notice clears them. They guard nothing. */
static _Atomic uint64_t progress_due_ms;
static atomic_bool progress_shown;

static void write_or_drop(int fd, const void *data, size_t size)
{
	/* There is nowhere left to report that a report failed. */
	ssize_t written = write(fd, data, size);

	(void)written;
}

static void erase_progress(void)
{
	if (atomic_exchange(&progress_shown, false))
		write_or_drop(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}

static PRINTF_LIKE(2, 0) void write_message(const char *prefix, const char *format, va_list args)
{
	auto_free char *message = xvasprintf(format, args);
	auto_vec struct bytes line = {};

	if (diversion && log_fd == STDERR_FILENO) {
		diversion(diversion_context, message);
		return;
	}
	text_printf(&line, "%s: ", prefix);
	for (char *rest = message; rest;) {
		text_add_escaped(&line, strsep(&rest, "\n"));
		text_add_char(&line, '\n');
	}
	erase_progress();
	write_or_drop(log_fd, line.items, line.count);
}

struct error *log_to_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	if (fd < 0)
		return error_errno("cannot open the log file %s", path);
	if (log_fd != STDERR_FILENO)
		close(log_fd);
	log_fd = fd;
	return NULL;
}

void log_divert(log_sink *sink, void *context)
{
	diversion = sink;
	diversion_context = context;
}

void log_raise_verbosity(void)
{
	verbosity++;
}

void log_limit_domains(const char *list)
{
	domains = list;
}

void log_notice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_message("calltrail", format, args);
	va_end(args);
}

void log_notice_once(const char *format, ...)
{
	static uint64_t last_hash;
	va_list args;

	va_start(args, format);

	auto_free char *message = xvasprintf(format, args);
	uint64_t hash = hash_bytes(message, strlen(message));

	va_end(args);
	if (hash != last_hash)
		log_notice("%s", message);
	last_hash = hash;
}

void log_error(const struct error *err)
{
	int chosen_fd = log_fd;

	log_notice("%s", err->message);
	if (chosen_fd == STDERR_FILENO)
		return;
	log_fd = STDERR_FILENO;
	log_notice("%s", err->message);
	log_fd = chosen_fd;
}

static bool is_wanted(const char *domain, int level)
{
	if (!domains)
		return level <= verbosity;

	size_t length = strlen(domain);

	for (const char *at = domains; *at; at += strcspn(at, ","), at += *at == ',') {
		if (strcspn(at, ":,") != length || strncmp(at, domain, length) != 0)
			continue;
		if (at[length] == ':')
			return level <= strtol(at + length + 1, NULL, 10);
		return level <= MAX(verbosity, 1);
	}
	return false;
}

void log_debug(const char *domain, int level, const char *format, ...)
{
	va_list args;

	if (!is_wanted(domain, level))
		return;
	va_start(args, format);
	write_message(domain, format, args);
	va_end(args);
}

void log_progress(const char *activity, uint64_t done, uint64_t total)
{
	uint64_t now_ms = clock_ns(CLOCK_MONOTONIC_COARSE) / NS_PER_MS;
	uint64_t due_ms = progress_due_ms;

	if (now_ms < due_ms)
		return;
	progress_due_ms = now_ms + (due_ms ? PROGRESS_INTERVAL_MS : PROGRESS_DELAY_MS);
	if (!due_ms || !total || !isatty(STDERR_FILENO))
		return;

	auto_free char *line =
		xasprintf(ERASE_LINE "%s: %.0f%%", activity, 100.0 * (double)done / (double)total);

	progress_shown = true;
	write_or_drop(STDERR_FILENO, line, strlen(line));
}

void log_progress_end(void)
{
	erase_progress();
	progress_due_ms = 0;
}
