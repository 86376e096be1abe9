#include "trace/event.h"

#include <string.h>

enum event_role event_role_of(const char *name)
{
	static const char *const names[] = {
		[EVENT_CALLSITE] = EVENT_NAME_CALLSITE,
		[EVENT_SWITCH_OUT] = EVENT_NAME_SWITCH_OUT,
		[EVENT_PREEMPTED] = EVENT_NAME_PREEMPTED,
		[EVENT_WAIT] = EVENT_NAME_WAIT,
		[EVENT_LOOKUP] = EVENT_NAME_LOOKUP,
		[EVENT_PARKED] = EVENT_NAME_GO_PARK,
		[EVENT_SWITCH_IN] = EVENT_NAME_SWITCH_IN,
		[EVENT_TASK_NAME] = EVENT_NAME_TASK_NAME,
		[EVENT_TASK_NEW] = EVENT_NAME_TASK_NEW,
		[EVENT_TASK_EXIT] = EVENT_NAME_TASK_EXIT,
		[EVENT_SAMPLE] = EVENT_NAME_SAMPLE,
		[EVENT_COUNTS] = EVENT_NAME_COUNTS,
		[EVENT_EXTERNAL] = EVENT_NAME_EXTERNAL,
	};

	for (size_t role = 0; role < ARRAY_SIZE(names); role++) {
		if (names[role] && strcmp(names[role], name) == 0)
			return (enum event_role)role;
	}
	if (!strcmp(name, EVENT_NAME_WAKING) || !strcmp(name, EVENT_NAME_WOKEN) ||
	    !strncmp(name, EVENT_LOCK_PREFIX, strlen(EVENT_LOCK_PREFIX)))
		return EVENT_SYNC;
	if (!strcmp(name, EVENT_NAME_WAIT_END) || !strcmp(name, EVENT_NAME_GO_RUN))
		return EVENT_SWITCH_IN;
	return strcmp(name, EVENT_NAME_GO_PREEMPT) ? EVENT_IN_CALL : EVENT_PREEMPTED;
}
