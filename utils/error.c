#include "utils/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "utils/memory.h"

static struct error *error_make(int code, const char *cause, const char *format, va_list args)
{
	struct error *err = xcalloc(1, sizeof(*err));
	char *text = xvasprintf(format, args);

	err->code = code;
	err->message = cause ? xasprintf("%s: %s", text, cause) : xstrdup(text);
	free(text);
	return err;
}

struct error *error_new(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct error *err = error_make(0, NULL, format, args);
	va_end(args);
	return err;
}

struct error *error_errno(const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	struct error *err = error_make(code, strerror(code), format, args);
	va_end(args);
	return err;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct error *err = error_make(cause->code, cause->message, format, args);
	va_end(args);
	error_free(cause);
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err);
}
