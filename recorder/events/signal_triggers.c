#include "recorder/events/signal_triggers.h"

#include <signal.h>

#include "utils/mistake.h"

/* From libiberty, whose header has its own xmalloc. */
const char *strsigno(int number);

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncasecmp(text, word, length);
}

/* USR1, SIGUSR1, RTMIN+2 or 10; else 0. */
static long signal_number(const char *text, size_t length)
{
	const char *end = text + length;
	long base = 0;
	char *rest;

	if (length > 3 && !strncasecmp(text, "SIG", 3))
		text += 3;
	for (int number = 1; number < SIGRTMIN; number++)
		if (strsigno(number) &&
		    is_word(text, (size_t)(end - text), strsigno(number) + strlen("SIG")))
			return number;
	if (!strncasecmp(text, "RTMIN", 5) || !strncasecmp(text, "RTMAX", 5)) {
		base = (text[4] | ' ') == 'n' ? SIGRTMIN : SIGRTMAX;
		text += 5;
	}

	long offset = strtol(text, &rest, 10);

	return rest == end && labs(offset) <= HIGHEST_SIGNAL ? base + offset : 0;
}

static uint32_t action_named(const char *text, size_t length)
{
	static const struct {
		const char *name;
		uint32_t action;
	} names[] = {
		{ "trace_on", ACTION_TRACE_ON },  { "traceon", ACTION_TRACE_ON },
		{ "trace-on", ACTION_TRACE_ON },  { "trace_off", ACTION_TRACE_OFF },
		{ "traceoff", ACTION_TRACE_OFF }, { "trace-off", ACTION_TRACE_OFF },
		{ "finish", ACTION_FINISH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (is_word(text, length, names[i].name))
			return names[i].action;
	return 0;
}

struct error *signal_triggers_parse(struct signal_triggers *triggers, const char *text)
{
	for (const char *at = text; *at;) {
		size_t length = strcspn(at, "@;");
		long number = signal_number(at, length);

		if (number < 1 || number > HIGHEST_SIGNAL)
			return error_at(text, at, "this is no signal; try SIGUSR1@trace_off");
		if (number == SIGKILL || number == SIGSTOP)
			return error_at(text, at, "this signal cannot be caught");
		at += length + (at[length] == '@');
		length = strcspn(at, ";");
		triggers->actions[number] = action_named(at, length);
		if (!triggers->actions[number])
			return error_at(text, at, "expected @trace_on, @trace_off or @finish");
		triggers->mask |= 1ULL << (number - 1);
		at += length + (at[length] == ';');
	}
	return NULL;
}

void signal_triggers_fire(const struct signal_triggers *triggers, uint64_t number,
			  struct filter_switches *switches, uint64_t time)
{
	uint32_t action = number <= HIGHEST_SIGNAL ? triggers->actions[number] : 0;

	if (action == ACTION_FINISH)
		filter_finish(switches, time);
	else if (action)
		filter_switch(switches, action == ACTION_TRACE_ON, time);
}
