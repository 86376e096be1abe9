#include "libmcount/python/python.h"

#include "libmcount/blocks.h"
#include "libmcount/python/frames.h"
#include "libmcount/python/functions.h"
#include "libmcount/python/monitoring.h"
#include "libmcount/python/pauses.h"
#include "libmcount/python/profile.h"
#include "libmcount/request.h"

#define LONGEST_WORD 256 /* of the command line, as far as it matters */

/* The session that is open, and those in which each step was last tried. */
static uint32_t session, set_up_in, switched_on_in;

static bool is_set_up;
static bool is_prepared; /* for the interpreter that is there now */

/* Only one interpreter of a process is traced. */
static const struct process_module *interpreter_module;

void python_begin_session(void)
{
	session++;
}

void python_stop(void)
{
	python_frames_stop();
}

static bool uses_monitoring(void)
{
	return python.setup.minor_version >= 12;
}

static bool set_up(const struct process_module *module, bool is_borrowed)
{
	if (interpreter_module && interpreter_module->dynamic != module->dynamic &&
	    interpreter_module->is_loaded)
		return false;
	if (set_up_in != session || is_borrowed || module != interpreter_module) {
		interpreter_module = module;
		is_set_up = python_set_up(module, is_borrowed);
		set_up_in = session;
	}
	return is_set_up;
}

static void add_module_file(struct buffer *request, const char *name)
{
	struct py_object *module = python_find_module(name);
	struct py_object *globals = module ? python.module_get_dict(module) : NULL;

	python.err_clear();
	python_add_string(request, python_find_item(globals, "__file__"));
}

static void tell_start(void)
{
	struct buffer request = {};
	uint32_t **words;
	int count;

	python_begin_request(&request, PYTHON_TELL_START);
	add_module_file(&request, "encodings");
	add_module_file(&request, "__main__");
	python.get_argc_argv(&count, &words);
	for (int i = 0; i < count; i++) {
		uint8_t bytes[4];

		for (size_t at = 0; at < LONGEST_WORD && words[i][at]; at++)
			buffer_add(&request, bytes, python_put_utf8(words[i][at], bytes));
		buffer_add(&request, "", 1);
	}
	request_send(&request, false);
	buffer_free(&request);
}

static bool prepare(void)
{
	python_profile_prepare();
	return python_functions_start() && (!uses_monitoring() || python_monitoring_prepare());
}

static void switch_off(void)
{
	python_frames_stop();
	if (is_prepared && uses_monitoring())
		python_monitoring_remove();
	if (is_prepared)
		python_profile_remove();
}

static void end_pause(void)
{
	python_profile_remove();
	python_frames_start();
	python_profile_install();
}

static void switch_on(void)
{
	if (shared_exchange(&switched_on_in, session) == session)
		return;
	switch_off();
	if (!is_prepared && !(is_prepared = prepare()))
		return python_tell_gap(PYTHON_GAP_STRANGE_BUILD);
	python_functions_forget();
	python_pauses_start(end_pause);
	tell_start();
	python_frames_start();
	if (uses_monitoring() && !python_monitoring_install())
		python_frames_stop();
	else
		python_profile_install();
}

static void see_code_run(void)
{
	if (!python.is_initialized()) {
		/* An interpreter is starting, perhaps after another has ended. */
		if (!python.is_finalizing()) {
			python_frames_stop();
			python_profile_prepare();
			is_prepared = false;
			switched_on_in = 0;
		}
		return;
	}

	const struct py_thread *thread = python.thread_get();

	if (switched_on_in != session && thread && py_thread_is_of_main_interpreter(thread) &&
	    !python.err_occurred() && !python_monitoring_is_busy())
		switch_on();
}

static int ensure_state(const struct arch_hook *hook)
{
	int state = ((int (*)(void))hook->target)();

	if (python_frames_are_wanted())
		python_profile_add_thread(python.thread_get());
	return state;
}

static struct py_thread *new_state(void *interpreter, const struct arch_hook *hook)
{
	struct py_thread *thread = ((struct py_thread * (*)(void *)) hook->target)(interpreter);

	if (thread && python_frames_are_wanted())
		python_profile_add_thread(thread);
	return thread;
}

static void wrap_profiler(const struct py_thread *thread, uint64_t *profiler)
{
	*profiler = (uint64_t)python_profile_wrap(thread, (py_profiler *)*profiler);
}

void python_observe(const struct arch_hook *hook, struct arch_registers *registers)
{
	uint64_t *first = arch_argument(registers, 0), *second = arch_argument(registers, 1);
	enum tap tap = hook->patch->tap;

	if (tap == TAP_PYTHON_RUNS && blocks_have_reader() && set_up(hook->module, false))
		arch_call_preserving_vectors(see_code_run);
	else if (tap == TAP_PYTHON_SET_PROFILE && python_frames_are_wanted())
		wrap_profiler(python.thread_get(), first);
	else if (tap == TAP_PYTHON_SET_PROFILE_OF && python_frames_are_wanted())
		wrap_profiler((const struct py_thread *)*first, second);
	else if (tap == TAP_PYTHON_ENSURE_STATE)
		*first = (uint64_t)hook;
	else if (tap == TAP_PYTHON_NEW_STATE)
		*second = (uint64_t)hook;
	else if (tap == TAP_PYTHON_NEW_INTERPRETER)
		python_tell_gap(PYTHON_GAP_SUBINTERPRETER);
}

uint64_t python_tap_target(const struct arch_hook *hook)
{
	return hook->patch->tap == TAP_PYTHON_ENSURE_STATE ? (uint64_t)ensure_state
							   : (uint64_t)new_state;
}

/* False if another thread is changing the hooks, and needs the GIL to finish. */
static bool try_switching(void)
{
	int state = python.gil_state_ensure();
	bool is_busy = python_monitoring_is_busy();

	if (!is_busy && !blocks_have_reader()) {
		switch_off();
	} else if (!is_busy && switched_on_in == session) {
		/* The selection has changed. */
		python_functions_forget();
		python_monitoring_restart();
	} else if (!is_busy && set_up_in == session) {
		switch_on();
	}
	python.gil_state_release(state);
	return !is_busy;
}

static void switch_in_thread(void *unused)
{
	(void)unused;
	while (python.is_initialized() && !try_switching())
		continue;
	shared_add(&blocks_pool()->python_switches, 1);
}

static const struct process_module *find_interpreter(void)
{
	for (const struct process_module *module = modules_first(); module; module = module->next)
		for (size_t i = 0; module->is_loaded && i < module->plan->patch_count; i++)
			if (plan_patches(module->plan)[i].tap == TAP_PYTHON_RUNS)
				return module;
	return NULL;
}

bool python_start_switching(void)
{
	const struct process_module *module = find_interpreter();

	if (blocks_have_reader() ? !module || !set_up(module, true) : !is_prepared)
		return false;
	if (!python.is_initialized())
		return false;

	bool has_started = python_start_thread(switch_in_thread, NULL);

	if (!has_started)
		python_tell_gap(PYTHON_GAP_NO_THREAD);
	return has_started;
}
