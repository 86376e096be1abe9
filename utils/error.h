/*
 * error: a failure as a returned value. NULL means success.
 *
 * A message names the thing, the cause and, where there is one, the way out.
 * Whoever receives an error passes it on, reports it or frees it.
 */
#pragma once

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

struct error {
	int code; /* the errno behind it, or 0 */
	char *message;
};

struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Appends ": " and the text of errno. */
struct error *error_errno(const char *format, ...) PRINTF_LIKE(1, 2)
	__attribute__((returns_nonnull));

/* Puts context and ": " in front of the cause, which it takes over. */
struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));

void error_free(struct error *err);
