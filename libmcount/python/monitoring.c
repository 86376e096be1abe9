#include "libmcount/python/monitoring.h"

#include "libmcount/python/call_sites.h"
#include "libmcount/python/frames.h"
#include "libmcount/python/profile.h"

#define NO_TOOL (-1)
#define METHOD_TAKES_ONE 0x8
#define METHOD_TAKES_VECTOR 0x80
#define BUILTIN_VECTORCALL 4 /* as py_member() counts */
#define METHOD_FUNCTION 0

/* A callback's arguments lie in the frame just below that of the loop. */
#define LOOP_ABOVE_ARGUMENTS 128

static int tool = NO_TOOL;
static bool is_busy, has_disabled, must_restart;
static struct py_object *monitoring, *disable;

typedef struct py_object *callback(struct py_object *self, struct py_object *const *arguments,
				   size_t count, struct py_object *keywords);

#define CALLBACK(name)                                                                             \
	static struct py_object *name(__attribute__((unused)) struct py_object *self,              \
				      struct py_object *const *arguments,                          \
				      __attribute__((unused)) size_t count,                        \
				      __attribute__((unused)) struct py_object *keywords)

static inline const struct py_frame *current_frame(void)
{
	return py_thread_frame(python.thread_get());
}

static inline uint64_t loop_above(struct py_object *const *arguments)
{
	return (uint64_t)arguments + LOOP_ABOVE_ARGUMENTS;
}

/* In the code. It is an int of one digit. */
static inline uint32_t offset_of(struct py_object *const *arguments)
{
	return py_member(uint32_t, arguments[1], 1);
}

/* None is immortal. Events that belong to no instruction cannot be disabled. */
static inline struct py_object *answer(enum python_outcome outcome, bool may_disable)
{
	if (likely(outcome == PYTHON_GO_ON))
		return python.none;
	if (outcome == PYTHON_STOPPED) {
		python_monitoring_remove();
		python_profile_remove();
	}
	if (outcome == PYTHON_STOPPED || !may_disable)
		return python.none;
	has_disabled = true;
	python.inc_ref(disable);
	return disable;
}

CALLBACK(on_start)
{
	if (unlikely(must_restart))
		python_monitoring_restart();
	return answer(python_enter(current_frame(), 0, loop_above(arguments)), true);
}

CALLBACK(on_resume)
{
	return answer(python_enter(current_frame(), INTERPRETED_SWITCHES, loop_above(arguments)),
		      true);
}

CALLBACK(on_throw)
{
	bool is_first = py_code_is_at_start(arguments[0], offset_of(arguments));

	return answer(python_enter(current_frame(), is_first ? 0 : INTERPRETED_SWITCHES,
				   loop_above(arguments)),
		      false);
}

CALLBACK(on_return)
{
	return answer(python_leave(current_frame(), 0, loop_above(arguments), arguments[2]), true);
}

CALLBACK(on_yield)
{
	return answer(
		python_leave(current_frame(), INTERPRETED_SWITCHES, loop_above(arguments), NULL),
		true);
}

CALLBACK(on_unwind)
{
	return answer(
		python_leave(current_frame(), INTERPRETED_ABRUPTLY, loop_above(arguments), NULL),
		false);
}

/* The built-in function or method descriptor that is called, or NULL. */
static inline struct py_object *builtin_of(struct py_object *callable)
{
	if (py_type_of(callable) == python.method_type)
		callable = py_member(struct py_object *, callable, METHOD_FUNCTION);
	return py_is_builtin(callable) || py_type_of(callable) == python.descriptor_type ? callable
											 : NULL;
}

CALLBACK(on_call)
{
	struct python_function *caller =
		python_function_known(arguments[0]) ?: python_function_look_up(current_frame());
	uint32_t flags = caller->verdict.flags;
	bool is_function = py_type_of(arguments[2]) == python.function_type;
	struct py_object *builtin = is_function ? NULL : builtin_of(arguments[2]);

	if (!(flags & PYTHON_IS_PROGRAM) && !python.setup.shows_library_inside &&
	    caller->generation == python_functions.generation)
		return answer(PYTHON_UNWANTED, true);
	if (builtin)
		return answer(python_enter_builtin(current_frame(), builtin, loop_above(arguments)),
			      true);

	if (is_function && python_site_is_settled(caller, offset_of(arguments), arguments[2]))
		return answer(PYTHON_UNWANTED, true);

	/* Only the budget may risk that this place calls a built-in another time. */
	return answer((flags & PYTHON_IS_IGNORED) && caller->verdict.id ? PYTHON_UNWANTED
									: PYTHON_GO_ON,
		      true);
}

static struct py_object *end_call(struct py_object *const *arguments, uint32_t how)
{
	struct py_object *builtin = builtin_of(arguments[2]);

	if (builtin)
		python_leave_builtin(current_frame(), builtin, how, loop_above(arguments));
	return python.none;
}

CALLBACK(on_c_return)
{
	return end_call(arguments, 0);
}

CALLBACK(on_c_raise)
{
	return end_call(arguments, INTERPRETED_ABRUPTLY);
}

/* The events' numbers differ between versions. */
static struct hook {
	const char *event_name;
	callback *function;
	bool is_of_builtins;
	long event;
	struct py_object *object;
} hooks[] = {
	{ "PY_START", .function = on_start },
	{ "PY_RESUME", .function = on_resume },
	{ "PY_THROW", .function = on_throw },
	{ "PY_RETURN", .function = on_return },
	{ "PY_YIELD", .function = on_yield },
	{ "PY_UNWIND", .function = on_unwind },
	{ "CALL", on_call, .is_of_builtins = true },
	{ "C_RETURN", on_c_return, .is_of_builtins = true },
	{ "C_RAISE", on_c_raise, .is_of_builtins = true },
};

/* Takes the result of a call over. False if that has failed. */
static bool succeeds(struct py_object *result)
{
	if (!result)
		python.err_clear();
	python.dec_ref(result);
	return result;
}

/* Likewise for a number. -1 if it has failed. */
static long number_from(struct py_object *result)
{
	int overflows;
	long number = result && py_type_of(result) == python.int_type
			      ? python.long_as_long_long(result, &overflows)
			      : -1;

	succeeds(result);
	return number;
}

static struct py_object *return_none(struct py_object *self, void *arguments, long count)
{
	(void)self, (void)arguments, (void)count;
	return python.none;
}

bool python_monitoring_prepare(void)
{
	static const struct py_method_definition definition = { "calltrail", return_none,
								.flags = METHOD_TAKES_VECTOR };

	python_sites_prepare();
	tool = NO_TOOL;
	is_busy = has_disabled = false;
	if (!(monitoring = python.sys_get_object("monitoring")))
		return false;
	python.inc_ref(monitoring);
	disable = python.get_attr_string(monitoring, "DISABLE");

	struct py_object *events = disable ? python.get_attr_string(monitoring, "events") : NULL;
	bool is_whole = events;

	for (struct hook *hook = hooks; is_whole && hook < hooks + ARRAY_SIZE(hooks); hook++) {
		hook->event = number_from(python.get_attr_string(events, hook->event_name));
		hook->object = python.cfunction_new(&definition, NULL, NULL);
		is_whole = hook->object && hook->event > 0;

		/* The usual way in checks the recursion limit, and so could raise an exception. */
		if (is_whole)
			py_member(callback *, hook->object, BUILTIN_VECTORCALL) = hook->function;
	}
	python.err_clear();
	python.dec_ref(events);
	return is_whole;
}

static void give_up_tool(void)
{
	if (!succeeds(python.call_method(monitoring, "set_events", "ii", tool, 0)))
		return;
	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++)
		succeeds(python.call_method(monitoring, "register_callback", "ilO", tool,
					    hook->event, python.none));
	python_sites_stop();
	succeeds(python.call_method(monitoring, "free_tool_id", "i", tool));
	tool = NO_TOOL;
}

/* A free-threaded build would stop the world, which is not safe in the middle of that change. */
static void restart_after_change(void)
{
	if (python.setup.is_free_threaded || python.err_occurred())
		must_restart = true;
	else
		python_monitoring_restart();
}

/* Before 3.14, a tool may give its id back and keep its events. */
static bool take_tool(int id)
{
	long events = 0;
	bool is_whole = true;

	if (number_from(python.call_method(monitoring, "get_events", "i", id)) ||
	    !succeeds(python.call_method(monitoring, "use_tool_id", "is", id, "calltrail")))
		return false;
	tool = id;
	for (const struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (hook->is_of_builtins && !python.setup.shows_library_calls)
			continue;
		events |= hook->event;
		is_whole &= succeeds(python.call_method(monitoring, "register_callback", "ilO", id,
							hook->event, hook->object));
	}
	python_monitoring_restart();
	python_sites_start(restart_after_change);
	if (is_whole && succeeds(python.call_method(monitoring, "set_events", "il", id, events)))
		return true;
	give_up_tool();
	return false;
}

/* The first two have no customary owner. */
static bool take_tool_other_than(int avoided)
{
	static const int ids[] = { 4, 3, 5, 2, 1, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(ids) && tool == NO_TOOL; i++)
		if (ids[i] != avoided && take_tool(ids[i]))
			return true;
	python_tell_gap(PYTHON_GAP_NO_TOOL);
	return false;
}

static struct py_object *give_way(size_t index, struct py_object *self, void *arguments,
				  long count);

#define GIVING_WAY(index)                                                                          \
	static struct py_object *give_way_##index(struct py_object *self, void *arguments,         \
						  long count)                                      \
	{                                                                                          \
		return give_way(index, self, arguments, count);                                    \
	}

GIVING_WAY(0)
GIVING_WAY(1)
GIVING_WAY(2)
GIVING_WAY(3)
GIVING_WAY(4)
GIVING_WAY(5)
GIVING_WAY(6)

/* Each takes a tool's id first. */
static struct python_diversion diversions[] = {
	{ "use_tool_id", .replacement = give_way_0 },
	{ "free_tool_id", .replacement = give_way_1 },
	{ "clear_tool_id", .replacement = give_way_2 },
	{ "get_tool", .replacement = give_way_3 },
	{ "get_events", .replacement = give_way_4 },
	{ "set_events", .replacement = give_way_5 },
	{ "register_callback", .replacement = give_way_6 },
};

static void undivert_if_removed(void)
{
	for (size_t i = 0; tool == NO_TOOL && i < ARRAY_SIZE(diversions); i++)
		python_undivert(&diversions[i]);
}

static struct py_object *give_way(size_t index, struct py_object *self, void *arguments, long count)
{
	const struct python_diversion *diversion = &diversions[index];
	struct py_object *first = diversion->copy.flags & METHOD_TAKES_ONE ? arguments
				  : count ? *(struct py_object **)arguments
					  : python.none;
	int overflows, own = tool;

	if (own != NO_TOOL && py_type_of(first) == python.int_type &&
	    python.long_as_long_long(first, &overflows) == own &&
	    !shared_exchange(&is_busy, true)) {
		give_up_tool();
		if (python_frames_are_wanted() && !take_tool_other_than(own))
			python_frames_stop();
		undivert_if_removed();
		shared_store(&is_busy, false);
	}
	return diversion->original(self, arguments, count);
}

bool python_monitoring_install(void)
{
	if (shared_exchange(&is_busy, true))
		return false;

	bool is_installed = take_tool_other_than(NO_TOOL);

	for (size_t i = 0; is_installed && i < ARRAY_SIZE(diversions); i++)
		python_divert(&diversions[i], monitoring);
	shared_store(&is_busy, false);
	return is_installed;
}

void python_monitoring_remove(void)
{
	if (tool == NO_TOOL || shared_exchange(&is_busy, true))
		return;
	give_up_tool();
	undivert_if_removed();
	shared_store(&is_busy, false);
}

void python_monitoring_restart(void)
{
	must_restart = false;
	if (shared_exchange(&has_disabled, false))
		succeeds(python.call_method(monitoring, "restart_events", NULL));
}

bool python_monitoring_is_busy(void)
{
	return shared_load(&is_busy);
}
