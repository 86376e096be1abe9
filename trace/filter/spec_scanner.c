#include "trace/filter/spec_scanner.h"

#include <errno.h>
#include <inttypes.h>

#include "utils/clock.h"

struct error *scan_number(struct scanner *scanner, const char *what, uint64_t least, uint64_t most,
			  uint64_t *out)
{
	char *end;

	if (!scan_sees_digit(scanner))
		return scan_error(scanner, "expected %s", what);
	errno = 0;
	*out = strtoull(scanner->at, &end, strncasecmp(scanner->at, "0x", 2) == 0 ? 16 : 10);
	if (errno || *out < least || *out > most)
		return scan_error(scanner, "expected %s from %" PRIu64 " to %" PRIu64, what, least,
				  most);
	scanner->at = end;
	return NULL;
}

struct error *scan_choice(struct scanner *scanner, const char *what, const char *const *choices,
			  const char *stops, unsigned *index)
{
	size_t length = MIN(strcspn(scanner->at, ",;"), strcspn(scanner->at, stops));
	auto_vec struct bytes list = {};

	for (*index = 0; choices[*index]; ++*index) {
		if (strlen(choices[*index]) == length && scan_accept(scanner, choices[*index]))
			return NULL;
		text_printf(&list, " %s", choices[*index]);
	}
	return scan_error(scanner, "expected %s, one of:%s", what, text_string(&list));
}

static struct error *scan_unit(struct scanner *scanner, uint64_t *ns)
{
	static const char *const names[] = { "ns",   "us",   "ms",  "s",   "m", "nsec",
					     "usec", "msec", "sec", "min", NULL };
	static const uint64_t lengths[] = { 1, 1000, 1000000, NS_PER_SECOND, 60 * NS_PER_SECOND };
	unsigned unit = 0;
	struct error *err = NULL;

	if (!scan_is_at_word_end(scanner))
		err = scan_choice(scanner, "a unit of time", names, "", &unit);
	*ns = lengths[unit % ARRAY_SIZE(lengths)];
	return err;
}

struct error *scan_duration(struct scanner *scanner, uint64_t *ns)
{
	const char *start = scanner->at;
	unsigned __int128 digits = 0;
	uint64_t divisor = 1;
	uint64_t unit;

	if (!isdigit((unsigned char)start[start[0] == '.']))
		return scan_error(scanner, "expected a time such as 10us or 1.5ms");
	for (; scan_sees_digit(scanner); scanner->at++)
		digits = MIN(digits, UINT64_MAX) * 10 + (unsigned)(*scanner->at - '0');
	if (digits <= UINT64_MAX && scan_accept(scanner, ".")) {
		for (; scan_sees_digit(scanner); scanner->at++) {
			if (divisor == NS_PER_SECOND || digits > UINT64_MAX)
				continue;
			digits = digits * 10 + (unsigned)(*scanner->at - '0');
			divisor *= 10;
		}
	}

	struct error *err = scan_unit(scanner, &unit);

	if (err)
		return err;
	if (digits * unit / divisor > UINT64_MAX)
		return error_at(scanner->text, start, "this time is too long");
	*ns = (uint64_t)(digits * unit / divisor);
	return NULL;
}

struct error *duration_parse(const char *text, uint64_t *ns)
{
	struct scanner scanner = { text, text };
	struct error *err = scan_duration(&scanner, ns);

	if (!err && *scanner.at)
		return scan_error(&scanner, "expected a time such as 10us or 1.5ms");
	return err;
}
