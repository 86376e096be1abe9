/*
 * event: the kinds of RECORD_EVENT that views understand, and the fields that they expect.
 *
 * Any other event is shown as `NAME (field=value ...)`, where it happened. Fields are named
 * values (trace/value.h), in this order:
 *
 *	read:proc/statm		vmsize vmrss shared: VALUE_DECIMAL with the label "KB"
 *	read:page-fault		major minor: VALUE_DECIMAL
 *	read:pmu-cycle		cycles instructions
 *	read:pmu-cache		refers misses
 *	read:pmu-branch		branch misses
 *	diff:...		as for read:, as VALUE_DIFFERENCE. `read:` follows the entry of
 *				its call, and `diff:` precedes the exit
 *	watch:cpu		cpu: VALUE_SIGNED
 *	watch:var		the variable's name: VALUE_BARE_HEX
 *	callsite		one unnamed VALUE_POINTER: the return address, labelled FILE:LINE or
 *				FUNCTION+0xOFFSET. It directly precedes the entry that it describes
 *	stack			two VALUE_RAW_STRUCT: the caller's registers and the top of its
 *				stack. It directly follows the entry, and is never stored
 *	linux:sched-in, linux:sched-out, linux:sched-out (pre-empted)
 *				cpu: VALUE_SIGNED, hidden
 *	calltrail:wait, calltrail:lookup, calltrail:wait-end
 *	go:park, go:preempt, go:run
 *	calltrail:counts	see trace/counts.h
 *	linux:task-name		comm: VALUE_STRING
 *	linux:task-new, linux:task-exit
 *	linux:sample		see trace/sample.h
 *	calltrail:lock-*, linux:waking, linux:woken
 *				see trace/sync_event.h
 *	external-data		one unnamed VALUE_STRING
 */
#pragma once

#include "utils/base.h"

enum event_role {
	EVENT_IN_CALL, /* it belongs to the innermost call, and is dropped with it */
	EVENT_CALLSITE,
	EVENT_SWITCH_OUT,
	EVENT_PREEMPTED,
	EVENT_WAIT,   /* for the recorder. A switch in ends it */
	EVENT_LOOKUP, /* likewise, for the id of an interpreted function. No view shows it */
	EVENT_PARKED, /* a goroutine waits. Likewise */
	EVENT_SWITCH_IN,
	EVENT_TASK_NAME,
	EVENT_TASK_NEW,
	EVENT_TASK_EXIT,
	EVENT_EXTERNAL,
	EVENT_SAMPLE,
	EVENT_COUNTS,
	EVENT_SYNC, /* no filter drops it while recording, and only analysis/causes/ reads it */
};

#define EVENT_NAME_CALLSITE "callsite"
#define EVENT_NAME_STACK "stack"
#define EVENT_NAME_SWITCH_OUT "linux:sched-out"
#define EVENT_NAME_PREEMPTED "linux:sched-out (pre-empted)"
#define EVENT_NAME_SWITCH_IN "linux:sched-in"
#define EVENT_NAME_WAIT "calltrail:wait"
#define EVENT_NAME_LOOKUP "calltrail:lookup"
#define EVENT_NAME_WAIT_END "calltrail:wait-end"
#define EVENT_NAME_GO_PARK "go:park"
#define EVENT_NAME_GO_PREEMPT "go:preempt"
#define EVENT_NAME_GO_RUN "go:run"
#define EVENT_NAME_COUNTS "calltrail:counts"
#define EVENT_NAME_TASK_NAME "linux:task-name"
#define EVENT_NAME_TASK_NEW "linux:task-new"
#define EVENT_NAME_TASK_EXIT "linux:task-exit"
#define EVENT_NAME_SAMPLE "linux:sample"
#define EVENT_NAME_WAKING "linux:waking"
#define EVENT_NAME_WOKEN "linux:woken"
#define EVENT_LOCK_PREFIX "calltrail:lock-"
#define EVENT_NAME_EXTERNAL "external-data"

static inline bool event_leaves_cpu(enum event_role role)
{
	return role == EVENT_SWITCH_OUT || role == EVENT_PREEMPTED || role == EVENT_WAIT ||
	       role == EVENT_LOOKUP || role == EVENT_PARKED;
}

static inline bool event_is_switch(enum event_role role)
{
	return event_leaves_cpu(role) || role == EVENT_SWITCH_IN;
}

enum event_role event_role_of(const char *name);
