#include "libmcount/python/call_sites.h"

#define CALLS_BEFORE_LOOKING 64
#define MOST_CHANGES 16       /* each makes Python prepare all code anew */
#define LONGEST_ARGUMENTS 256 /* bytes of code */
#define NO_WATCHER (-1)
#define CACHE_OPCODE 0
#define FUNCTION_NAME 2 /* as py_member() counts */
#define CODE_NAMES 2

/* PyDict_EVENT_MODIFIED and its kin. */
enum dict_event {
	DICT_MODIFIED = 1,
	DICT_DELETED,
	DICT_DEALLOCATED = 5,
};

/* From 3.12 on. */
static const struct opcodes {
	uint8_t load_global, call, extended_argument;
} opcodes_by_version[] = { { 116, 171, 144 }, { 91, 53, 71 }, { 92, 52, 69 } };

static int watcher = NO_WATCHER;
static unsigned change_count;
static void (*report_change)(void);

/* These are no references, which would keep a module's objects alive. */
static struct py_object *watched[256];

static struct py_object *name_of(const struct py_object *function)
{
	return py_member(struct py_object *, function, FUNCTION_NAME);
}

static bool is_function(const struct py_object *object)
{
	return object && py_type_of(object) == python.function_type;
}

static bool is_bound_by_name(struct py_object *function, struct py_object *globals)
{
	return py_type_of(name_of(function)) == python.string_type &&
	       python.dict_get_item(globals, name_of(function)) == function;
}

/* Python calls it before the change. */
static int see_change(enum dict_event event, struct py_object *globals, struct py_object *key,
		      struct py_object *value)
{
	for (size_t i = 0; event == DICT_DEALLOCATED && i < ARRAY_SIZE(watched); i++)
		watched[i] = watched[i] == globals ? NULL : watched[i];
	if ((event != DICT_MODIFIED && event != DICT_DELETED) ||
	    py_type_of(key) != python.string_type)
		return 0;

	struct py_object *old = python.dict_get_item(globals, key);

	if (is_function(old) && is_bound_by_name(old, globals) &&
	    !(is_function(value) && name_of(value) == name_of(old))) {
		change_count++;
		report_change();
	}
	return 0;
}

void python_sites_prepare(void)
{
	watcher = NO_WATCHER;
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		watched[i] = NULL;
}

void python_sites_start(void (*on_change)(void))
{
	report_change = on_change;
	change_count = 0;
	if (python.dict_add_watcher && python.opcode_stack_effect &&
	    python.setup.shows_library_calls)
		watcher = python.dict_add_watcher(see_change);
	python.err_clear();
}

void python_sites_stop(void)
{
	if (watcher == NO_WATCHER)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		if (watched[i])
			python.dict_unwatch(watcher, watched[i]);
	python.dict_clear_watcher(watcher);
	python_sites_prepare();
}

static bool watch(struct py_object *globals)
{
	struct py_object **place = NULL;

	python_lock();
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		if (watched[i] == globals || (!watched[i] && !place))
			place = &watched[i];
	if (place)
		*place = globals;
	python_unlock();
	return place && !python.dict_watch(watcher, globals);
}

/*
 * The index of the global's name, or -1. It goes backwards until the callable and its arguments
 * have been pushed. With a conditional expression in between, that sum goes wrong and leads
 * nowhere.
 */
static long find_called_global(const uint8_t *code, size_t offset)
{
	const struct opcodes *opcodes = &opcodes_by_version[python.setup.minor_version - 12];
	int left = code[offset + 1] + 2;

	if (code[offset] != opcodes->call)
		return -1;
	for (size_t at = offset; at > 2 && offset - at < LONGEST_ARGUMENTS;) {
		at -= 2;

		int argument = code[at + 1];

		if (code[at] == CACHE_OPCODE || code[at] == opcodes->extended_argument)
			continue;
		if (code[at - 2] == opcodes->extended_argument)
			argument |= code[at - 1] << 8;
		left -= python.opcode_stack_effect(code[at], argument);
		if (left <= 0)
			return !left && code[at] == opcodes->load_global && (argument & 1)
				       ? argument >> 1
				       : -1;
	}
	return -1;
}

static bool calls_by_name(const struct py_frame *frame, size_t offset, struct py_object *callee)
{
	struct py_object *code = py_frame_code(frame);
	struct py_object *globals =
		py_field(struct py_object *, frame, python.layout.frame.globals);
	struct py_object *names = py_member(struct py_object *, code, CODE_NAMES);
	struct py_object *bytes =
		is_bound_by_name(callee, globals) ? python.get_attr_string(code, "co_code") : NULL;
	long index = bytes && offset < py_size_of(bytes)
			     ? find_called_global(py_bytes_of(bytes), offset)
			     : -1;
	bool is_so = index >= 0 && (size_t)index < py_size_of(names) &&
		     py_field(struct py_object *, names, python.layout.tuple_items + 8 * index) ==
			     name_of(callee) &&
		     watch(globals);

	python.err_clear();
	python.dec_ref(bytes);
	return is_so;
}

bool python_site_is_settled(struct python_function *caller, size_t offset, struct py_object *callee)
{
	uint64_t bit = 1ULL << offset / 2 % 61;

	if (caller->unsettled_sites & bit)
		return false;
	if (caller->python_calls < CALLS_BEFORE_LOOKING) {
		caller->python_calls++;
		return false;
	}
	if (watcher != NO_WATCHER && change_count < MOST_CHANGES &&
	    calls_by_name(py_thread_frame(python.thread_get()), offset, callee))
		return true;
	caller->unsettled_sites |= bit;
	return false;
}
