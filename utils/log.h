/*
 * log: the tool's own notices, diagnostics and progress.
 *
 * They go to stderr or to the log file, never to stdout. Each message is one write, with control
 * characters escaped, so it is safe in threads and may quote text from anywhere.
 */
#pragma once

#include "utils/base.h"
#include "utils/error.h"

/* Appends to `path` from now on. Progress stays on the terminal. */
struct error *log_to_file(const char *path);

/* While a screen is in use: messages meant for stderr go to `sink`. NULL ends that. */
typedef void log_sink(void *context, const char *message);
void log_divert(log_sink *sink, void *context);

/* One level more for every domain. */
void log_raise_verbosity(void);

/* "DOMAIN[:LEVEL],..": diagnostics of these domains only. The text must outlive the log. */
void log_limit_domains(const char *list);

/* Something the user should know: "calltrail: ...". It may span lines. */
void log_notice(const char *format, ...) PRINTF_LIKE(1, 2);

/* Why the tool fails. It reaches stderr even when there is a log file. */
void log_error(const struct error *err);

/* Shown from `level` -v options on (1 to 3): "DOMAIN: ...". */
void log_debug(const char *domain, int level, const char *format, ...) PRINTF_LIKE(3, 4);

/* A percentage on a terminal's stderr, once the work has lasted a moment. Cheap to call often. */
void log_progress(const char *activity, uint64_t done, uint64_t total);
void log_progress_end(void);

/* Drops a notice that repeats the last one given this way. An option may be parsed twice. */
void log_notice_once(const char *format, ...) PRINTF_LIKE(1, 2);
