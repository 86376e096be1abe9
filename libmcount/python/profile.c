#include "libmcount/python/profile.h"

#include "libmcount/python/frames.h"
#include "libmcount/thread_storage.h"

/* How far the loop's frame lies above ours, at most, where the thread state does not tell. */
#define LOOP_ABOVE_CALL 192
#define LOOP_ABOVE_BUILTIN 96

#define USES_TRACING_AT 48   /* in a thread state of 3.9 */
#define OWN_FRAME_AT 24      /* in a frame object of 3.11 */
#define STARTS_LOOP_AT 68    /* in a frame of 3.11 */
#define FRAME_SUSPENDED (-1) /* the state of a frame of 3.10 */
#define YIELD_VALUE 86       /* the opcode of 3.11 */

/* PyTrace_CALL and its kin. */
enum what {
	WHAT_CALL = 0,
	WHAT_RETURN = 3,
	WHAT_C_CALL,
	WHAT_C_EXCEPTION,
	WHAT_C_RETURN,
};

static bool is_installed;

/* The program's functions. Each has a wrapper of its own, so a thread needs no state. */
static py_profiler *wrapped[8];

/* The calls of built-ins whose start the program's function has heard of. */
static __thread struct {
	uint32_t open;
	bool is_known;
} thread_calls;

static bool reports_calls(void)
{
	return python.setup.minor_version <= 11;
}

static const uint8_t *instruction_of(const struct py_frame *frame)
{
	return py_field(const uint8_t *, frame, python.layout.frame.instruction);
}

static inline bool is_resumed(const struct py_frame *frame)
{
	if (python.setup.minor_version <= 10)
		return py_field(int, frame, python.layout.frame.instruction) >= 0;

	const struct py_object *code = py_frame_code(frame);

	return !py_code_is_at_start(code, instruction_of(frame) - (const uint8_t *)code -
						  python.layout.code.instructions);
}

static inline bool is_yielding(const struct py_frame *frame)
{
	if (python.setup.minor_version == 9)
		return py_field(void *, frame, python.layout.frame.state);
	if (python.setup.minor_version == 10)
		return py_field(int8_t, frame, python.layout.frame.state) == FRAME_SUSPENDED;
	return *instruction_of(frame) == YIELD_VALUE;
}

static inline enum python_outcome enter(const struct py_frame *frame, uint64_t sp)
{
	if (python.setup.minor_version == 11 && !py_field(bool, frame, STARTS_LOOP_AT))
		sp = 0;
	else
		sp = python.layout.thread.loop ? py_thread_loop(python.thread_get())
					       : sp + LOOP_ABOVE_CALL;
	return python_enter(frame, is_resumed(frame) ? INTERPRETED_SWITCHES : 0, sp);
}

static inline enum python_outcome leave(const struct py_frame *frame, uint64_t sp,
					struct py_object *result)
{
	uint32_t how = !result              ? INTERPRETED_ABRUPTLY
		       : is_yielding(frame) ? INTERPRETED_SWITCHES
					    : 0;

	return python_leave(frame, how, sp + LOOP_ABOVE_CALL, result);
}

static inline __attribute__((always_inline)) void report(struct py_object *frame_object, int what,
							 struct py_object *argument)
{
	const struct py_frame *frame =
		python.setup.minor_version == 11
			? py_field(struct py_frame *, frame_object, OWN_FRAME_AT)
			: (const struct py_frame *)frame_object;
	uint64_t sp = (uint64_t)__builtin_frame_address(0);
	enum python_outcome outcome = PYTHON_GO_ON;

	if (what == WHAT_CALL)
		outcome = enter(frame, sp);
	else if (what == WHAT_RETURN)
		outcome = leave(frame, sp, argument);
	else if (what == WHAT_C_CALL)
		outcome = python_enter_builtin(frame, argument, sp + LOOP_ABOVE_BUILTIN);
	else if (what == WHAT_C_RETURN || what == WHAT_C_EXCEPTION)
		python_leave_builtin(frame, argument,
				     what == WHAT_C_RETURN ? 0 : INTERPRETED_ABRUPTLY,
				     sp + LOOP_ABOVE_BUILTIN);
	if (unlikely(outcome == PYTHON_STOPPED))
		python_profile_remove();
}

static int take_alone(struct py_object *object, struct py_object *frame, int what,
		      struct py_object *argument)
{
	(void)object;
	report(frame, what, argument);
	return 0;
}

/* Untraced, it would not hear the end of a built-in that began before there was such a function. */
static bool is_for_program(int what)
{
	if (what != WHAT_C_RETURN && what != WHAT_C_EXCEPTION)
		return true;
	if (of_thread(thread_calls)->is_known && !of_thread(thread_calls)->open)
		return false;
	of_thread(thread_calls)->open--;
	return true;
}

/* The program's function runs outside the call. If it fails at the start, the call is not made. */
static __attribute__((noinline)) int take_shared(struct py_object *object, struct py_object *frame,
						 int what, struct py_object *argument, size_t index)
{
	bool is_start = what == WHAT_CALL || what == WHAT_C_CALL;

	if (!is_start && reports_calls())
		report(frame, what, argument);

	int result = is_for_program(what) ? wrapped[index](object, frame, what, argument) : 0;

	of_thread(thread_calls)->open += what == WHAT_C_CALL && !result;
	if (is_start && !result && reports_calls())
		report(frame, what, argument);

	/* One that fails takes itself out, and us with it. */
	python_profile_add_thread(python.thread_get());
	return result;
}

#define WRAPPER(index)                                                                             \
	static int wrapper_##index(struct py_object *object, struct py_object *frame, int what,    \
				   struct py_object *argument)                                     \
	{                                                                                          \
		return take_shared(object, frame, what, argument, index);                          \
	}

WRAPPER(0)
WRAPPER(1)
WRAPPER(2)
WRAPPER(3)
WRAPPER(4)
WRAPPER(5)
WRAPPER(6)
WRAPPER(7)

static py_profiler *const wrappers[ARRAY_SIZE(wrapped)] = {
	wrapper_0, wrapper_1, wrapper_2, wrapper_3, wrapper_4, wrapper_5, wrapper_6, wrapper_7,
};

static py_profiler *unwrap(py_profiler *profiler)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (profiler == wrappers[i])
			return wrapped[i];
	return profiler == take_alone ? NULL : profiler;
}

static py_profiler **profiler_of(const struct py_thread *thread)
{
	return &py_field(py_profiler *, thread, python.layout.thread.profiler);
}

static py_profiler *wrap(const struct py_thread *thread, py_profiler *profiler)
{
	profiler = unwrap(profiler);
	if (!is_installed || !py_thread_is_of_main_interpreter(thread))
		return profiler;
	if (!profiler)
		return reports_calls() ? take_alone : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(wrapped); i++)
		if (wrapped[i] == profiler || shared_replace(&wrapped[i], NULL, profiler))
			return wrappers[i];
	if (reports_calls())
		python_tell_gap(PYTHON_GAP_PROFILERS);
	return profiler;
}

static void expect_change(const struct py_thread *thread)
{
	if (thread == python.thread_get() && !unwrap(*profiler_of(thread))) {
		of_thread(thread_calls)->open = 0;
		of_thread(thread_calls)->is_known = true;
	}
}

py_profiler *python_profile_wrap(const struct py_thread *thread, py_profiler *profiler)
{
	if (!thread)
		return profiler;
	expect_change(thread);
	return wrap(thread, profiler);
}

/* As PyEval_SetProfile() would, which also raises an audit event. */
void python_profile_add_thread(struct py_thread *thread)
{
	py_profiler *profiler = wrap(thread, *profiler_of(thread));

	if (profiler == *profiler_of(thread))
		return;
	*profiler_of(thread) = profiler;
	if (!reports_calls())
		return;

	bool uses = !py_field(int, thread, python.layout.thread.tracing) &&
		    (profiler || py_field(void *, thread, python.layout.thread.tracer));

	if (python.setup.minor_version == 9)
		py_field(int, thread, USES_TRACING_AT) = uses;
	else if (python.setup.minor_version == 10)
		*py_field(int *, thread, python.layout.thread.loop) = uses;
	else
		*py_field(uint8_t *, thread, python.layout.thread.loop) = uses ? UINT8_MAX : 0;
}

/* From 3.12 on, a wrapper that is left takes itself out. */
static void update_threads(void)
{
	if (!reports_calls())
		return;
	for (struct py_thread *each = python.thread_head(python.interpreter_main()); each;
	     each = python.thread_next(each))
		python_profile_add_thread(each);
}

static struct py_object *run_and_update(size_t index, struct py_object *self, void *arguments);

#define UPDATING(index)                                                                            \
	static struct py_object *updating_##index(struct py_object *self, void *arguments,         \
						  long count)                                      \
	{                                                                                          \
		(void)count;                                                                       \
		return run_and_update(index, self, arguments);                                     \
	}

UPDATING(0)
UPDATING(1)
UPDATING(2)

/* A tap would miss these wherever the compiler has inlined what they call. */
static struct python_diversion diversions[] = {
	{ "setprofile", .replacement = updating_0 },
	{ "start_new_thread", .replacement = updating_1 },
	{ "start_new", .replacement = updating_2 },
};

/* A new thread has its state by now, and waits for the GIL. */
static struct py_object *run_and_update(size_t index, struct py_object *self, void *arguments)
{
	if (!index)
		expect_change(python.thread_get());

	struct py_object *result = diversions[index].original(self, arguments, 0);

	if (index)
		update_threads();
	else
		python_profile_add_thread(python.thread_get());
	return result;
}

void python_profile_prepare(void)
{
	is_installed = false;
}

void python_profile_install(void)
{
	is_installed = true;
	for (size_t i = 0; i < (reports_calls() ? ARRAY_SIZE(diversions) : 1); i++)
		python_divert(&diversions[i], python_find_module(i ? "_thread" : "sys"));
	update_threads();
}

void python_profile_remove(void)
{
	if (!shared_exchange(&is_installed, false))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(diversions); i++)
		python_undivert(&diversions[i]);
	update_threads();
}
