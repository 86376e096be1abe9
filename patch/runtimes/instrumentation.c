/* instrumentation: the calls that compilers add with -pg and with -finstrument-functions. */
#include "patch/runtimes/runtime.h"

static const struct runtime_call calls[] = {
	{ "mcount", .is_plumbing = true, .instrumentation = INSTRUMENTED_MCOUNT },
	{ "_mcount", .is_plumbing = true, .instrumentation = INSTRUMENTED_MCOUNT },
	{ "__fentry__", .is_plumbing = true, .instrumentation = INSTRUMENTED_MCOUNT },
	{ "__gmon_start__", .is_plumbing = true },
	{ "__monstartup", .is_plumbing = true },
	{ "_mcleanup", .is_plumbing = true },
	{ "__cyg_profile_func_enter", .tap = TAP_ANNOUNCE_CALL,
	  .instrumentation = INSTRUMENTED_HOOKS },
	{ "__cyg_profile_func_exit", .tap = TAP_ANNOUNCE_RETURN },
	{},
};

const struct runtime instrumentation_runtime = {
	.calls = calls,
};
