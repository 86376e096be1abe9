#include "libmcount/python/api.h"

#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"
#include "libmcount/own_memory.h"
#include "libmcount/request.h"
#include "wire/sandbox.h"

#define OLDEST_VERSION 9
#define PLAIN_HEADER 16
#define FREE_THREADED_HEADER 32
#define LONGEST_TEXT 1024
#define HEAP_STEP (64 << 10)

#define TYPE_IS_STRING (1UL << 28)
#define TYPE_IS_DICT (1UL << 29)

struct python python;

/* The members are in the order of the structures in api.h. */
static const struct python_layout layouts[] = {
	[9 - OLDEST_VERSION] = { PLAIN_HEADER, .thread = { 176, 44, 56, 64, 0, 24 },
				 .frame = { 24, 32, 48, 360, 0, 0, 104, 72 },
				 .code = { 36, 16, 24, 28, 40, 104, 112, 0, 0 }, 24 },
	[10 - OLDEST_VERSION] = { PLAIN_HEADER, .thread = { 176, 44, 56, 64, 48, 24 },
				  .frame = { 24, 32, 48, 352, 0, 0, 96, 108 },
				  .code = { 36, 16, 24, 28, 40, 104, 112, 0, 0 }, 24 },
	[11 - OLDEST_VERSION] = { PLAIN_HEADER, .thread = { 152, 44, 64, 72, 56, 8 },
				  .frame = { 48, 32, 8, 72, 0, 0, 56, 0 },
				  .code = { 48, 56, 64, 80, 72, 112, 128, 168, 184 }, 24 },
	[12 - OLDEST_VERSION] = { PLAIN_HEADER, .thread = { 136, 0, 64, 0, 56, 0 },
				  .frame = { 8, 0, 24, 72, 16, 70, 0, 0 },
				  .code = { 48, 52, 60, 80, 68, 112, 128, 176, 192 }, 24 },
	[13 - OLDEST_VERSION] = { PLAIN_HEADER, .thread = { 152, 0, 80, 0, 0, 72 },
				  .frame = { 8, 0, 24, 72, 16, 70, 0, 0 },
				  .code = { 48, 52, 60, 80, 68, 112, 128, 184, 200 }, 24 },
	[14 - OLDEST_VERSION] = { PLAIN_HEADER, .thread = { 152, 0, 80, 0, 0, 72 },
				  .frame = { 8, 0, 24, 80, 16, 74, 0, 0 },
				  .code = { 48, 52, 60, 80, 68, 112, 128, 192, 208 }, 32 },
};

static const struct python_layout free_threaded_layouts[ARRAY_SIZE(layouts)] = {
	[13 - OLDEST_VERSION] = { FREE_THREADED_HEADER, .thread = { 152, 0, 80, 0, 0, 72 },
				  .frame = { 8, 0, 24, 72, 16, 70, 0, 0 },
				  .code = { 64, 68, 76, 96, 84, 128, 144, 200, 216 }, 40 },
	[14 - OLDEST_VERSION] = { FREE_THREADED_HEADER, .thread = { 152, 0, 80, 0, 0, 72 },
				  .frame = { 8, 0, 24, 80, 16, 78, 0, 0 },
				  .code = { 64, 68, 76, 96, 84, 128, 144, 208, 232 }, 48 },
};

#define SYMBOL(member, name)                                                                       \
	{                                                                                          \
		name, offsetof(struct python, member)                                              \
	}

/* A member has several rows if its name has changed. */
static const struct symbol {
	const char *name;
	size_t offset;
} symbols[] = {
	SYMBOL(stop_the_world, "_PyEval_StopTheWorld"),
	SYMBOL(start_the_world, "_PyEval_StartTheWorld"),
	SYMBOL(dict_add_watcher, "PyDict_AddWatcher"),
	SYMBOL(dict_clear_watcher, "PyDict_ClearWatcher"),
	SYMBOL(dict_watch, "PyDict_Watch"),
	SYMBOL(dict_unwatch, "PyDict_Unwatch"),
	SYMBOL(opcode_stack_effect, "PyCompile_OpcodeStackEffect"),
#define OPTIONAL_SYMBOLS 7
	SYMBOL(none, "_Py_NoneStruct"),
	SYMBOL(true_object, "_Py_TrueStruct"),
	SYMBOL(bool_type, "PyBool_Type"),
	SYMBOL(int_type, "PyLong_Type"),
	SYMBOL(float_type, "PyFloat_Type"),
	SYMBOL(string_type, "PyUnicode_Type"),
	SYMBOL(bytes_type, "PyBytes_Type"),
	SYMBOL(cell_type, "PyCell_Type"),
	SYMBOL(function_type, "PyFunction_Type"),
	SYMBOL(method_type, "PyMethod_Type"),
	SYMBOL(descriptor_type, "PyMethodDescr_Type"),
	SYMBOL(builtin_type, "PyCFunction_Type"),
	SYMBOL(builtin_method_type, "PyCMethod_Type"),
	SYMBOL(is_initialized, "Py_IsInitialized"),
	SYMBOL(is_finalizing, "_Py_IsFinalizing"),
	SYMBOL(is_finalizing, "Py_IsFinalizing"),
	SYMBOL(get_argc_argv, "Py_GetArgcArgv"),
	SYMBOL(start_new_thread, "PyThread_start_new_thread"),
	SYMBOL(get_thread_ident, "PyThread_get_thread_ident"),
	SYMBOL(gil_state_ensure, "PyGILState_Ensure"),
	SYMBOL(gil_state_release, "PyGILState_Release"),
	SYMBOL(thread_get, "_PyThreadState_UncheckedGet"),
	SYMBOL(thread_get, "PyThreadState_GetUnchecked"),
	SYMBOL(thread_head, "PyInterpreterState_ThreadHead"),
	SYMBOL(thread_next, "PyThreadState_Next"),
	SYMBOL(interpreter_main, "PyInterpreterState_Main"),
	SYMBOL(inc_ref, "Py_IncRef"),
	SYMBOL(dec_ref, "Py_DecRef"),
	SYMBOL(err_occurred, "PyErr_Occurred"),
	SYMBOL(err_clear, "PyErr_Clear"),
	SYMBOL(sys_get_object, "PySys_GetObject"),
	SYMBOL(get_attr_string, "PyObject_GetAttrString"),
	SYMBOL(call_method, "PyObject_CallMethod"),
	SYMBOL(cfunction_new, "PyCFunction_NewEx"),
	SYMBOL(intern_from_string, "PyUnicode_InternFromString"),
	SYMBOL(dict_get_item, "PyDict_GetItem"),
	SYMBOL(module_get_dict, "PyModule_GetDict"),
	SYMBOL(type_get_flags, "PyType_GetFlags"),
	SYMBOL(unicode_get_length, "PyUnicode_GetLength"),
	SYMBOL(unicode_read_char, "PyUnicode_ReadChar"),
	SYMBOL(long_as_long_long, "PyLong_AsLongLongAndOverflow"),
	SYMBOL(long_num_bits, "_PyLong_NumBits"),
	SYMBOL(long_as_byte_array, "_PyLong_AsByteArray"),
	SYMBOL(request_code_extra_index, "_PyEval_RequestCodeExtraIndex"),
	SYMBOL(request_code_extra_index, "PyUnstable_Eval_RequestCodeExtraIndex"),
	SYMBOL(code_set_extra, "_PyCode_SetExtra"),
	SYMBOL(code_set_extra, "PyUnstable_Code_SetExtra"),
};

struct setup_answer {
	struct python_setup setup;
	uint64_t addresses[ARRAY_SIZE(symbols)];
};

/* The thread inherits the mask, and so takes none of the program's signals. */
bool python_start_thread(void (*run)(void *), void *argument)
{
	uint64_t mask = signals_hold();
	bool has_started = !(kernel_forbidden() & sandbox_needed(NEEDED_FOR_A_THREAD)) &&
			   python.start_new_thread(run, argument) != -1UL;

	signals_restore(mask);
	return has_started;
}

void python_begin_request(struct buffer *request, enum python_request type)
{
	const uint64_t words[] = { REQUEST_PYTHON, type };

	buffer_add(request, words, sizeof(words));
}

void python_tell_gap(enum python_gap gap)
{
	struct buffer request = {};

	python_begin_request(&request, PYTHON_TELL_GAP);
	buffer_add(&request, &(uint64_t){ gap }, sizeof(uint64_t));
	request_send(&request, false);
	buffer_free(&request);
}

/* Our own calls go round a patch, for they are not the program's. */
static uint64_t place_of(const struct process_module *module, uint64_t found)
{
	uint64_t address = module->bias + (found & ~PYTHON_ADDRESS_IS_SLOT);

	if (found & PYTHON_ADDRESS_IS_SLOT)
		return *(const uint64_t *)address;

	const struct plan_patch *patch = module_patch_before(module, address);

	if (!patch || !module->hooks || module->base + patch->address != address ||
	    patch->form == FORM_IMPORT)
		return address;
	return module->hooks[patch - plan_patches(module->plan)].target ?: address;
}

static bool take_answer(const struct process_module *module, const struct setup_answer *answer)
{
	uint32_t index = answer->setup.minor_version - OLDEST_VERSION;

	if (index >= ARRAY_SIZE(layouts))
		return false;
	python.setup = answer->setup;
	python.layout = (answer->setup.is_free_threaded ? free_threaded_layouts : layouts)[index];
	python.module = module->plan->module;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		if (answer->addresses[i])
			py_field(uint64_t, &python, symbols[i].offset) =
				place_of(module, answer->addresses[i]);

	bool is_whole = python.layout.header;

	for (size_t i = OPTIONAL_SYMBOLS; i < ARRAY_SIZE(symbols); i++)
		is_whole &= py_field(uint64_t, &python, symbols[i].offset) != 0;
	if (!is_whole)
		python_tell_gap(PYTHON_GAP_STRANGE_BUILD);
	return is_whole;
}

bool python_set_up(const struct process_module *module, bool is_borrowed)
{
	struct buffer message = {};

	python_begin_request(&message, PYTHON_ASK_SETUP);
	buffer_add(&message, &(uint64_t){ module->plan->module }, sizeof(uint64_t));
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		buffer_add(&message, symbols[i].name, strlen(symbols[i].name) + 1);

	bool is_set_up = request_send(&message, is_borrowed) &&
			 message.size == sizeof(struct setup_answer) &&
			 take_answer(module, (const void *)message.bytes);

	buffer_free(&message);
	return is_set_up;
}

size_t python_put_utf8(uint32_t character, uint8_t *out)
{
	/* Python keeps the bytes of a path that is not UTF-8 as these surrogates. */
	if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
		*out = (uint8_t)character;
		return 1;
	}

	size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;

	for (size_t i = size - 1; i; i--, character >>= 6)
		out[i] = 0x80 | (character & 0x3f);
	out[0] = (uint8_t)(0xff00 >> size | character);
	return size;
}

size_t python_copy_string(struct py_object *string, uint8_t *out, size_t room, bool *is_cut)
{
	bool is_string = string && (python.type_get_flags(py_type_of(string)) & TYPE_IS_STRING);
	long length = is_string ? python.unicode_get_length(string) : 0, index = 0;
	size_t size = 0;

	for (; index < length; index++) {
		uint8_t bytes[4];
		size_t count = python_put_utf8(python.unicode_read_char(string, index), bytes);

		if (size + count > room)
			break;
		for (size_t i = 0; i < count; i++)
			out[size++] = bytes[i];
	}
	if (is_cut)
		*is_cut = index < length;
	return size;
}

void python_add_string(struct buffer *request, struct py_object *string)
{
	uint8_t text[LONGEST_TEXT];
	size_t size = python_copy_string(string, text, sizeof(text), NULL);

	buffer_add(request, text, text_length((const char *)text, size));
	buffer_add(request, "", 1);
}

struct py_object *python_find_item(struct py_object *dict, const char *key)
{
	if (!dict || !(python.type_get_flags(py_type_of(dict)) & TYPE_IS_DICT))
		return NULL;

	struct py_object *string = python.intern_from_string(key);
	struct py_object *item = string ? python.dict_get_item(dict, string) : NULL;

	if (!string)
		python.err_clear();
	python.dec_ref(string);
	return item;
}

struct py_object *python_find_module(const char *name)
{
	return python_find_item(python.sys_get_object("modules"), name);
}

void python_divert(struct python_diversion *diversion, struct py_object *module)
{
	struct py_object *builtin = module ? python.get_attr_string(module, diversion->name) : NULL;

	diversion->builtin = NULL;
	if (!builtin || !py_is_builtin(builtin)) {
		python.err_clear();
		return python.dec_ref(builtin);
	}
	diversion->builtin = builtin;
	diversion->definition = py_member(struct py_method_definition *, builtin, 0);
	diversion->original = diversion->definition->function;
	diversion->copy = *diversion->definition;
	diversion->copy.function = diversion->replacement;
	shared_store(&py_member(struct py_method_definition *, builtin, 0), &diversion->copy);
}

void python_undivert(struct python_diversion *diversion)
{
	if (!diversion->builtin)
		return;
	py_member(struct py_method_definition *, diversion->builtin, 0) = diversion->definition;
	python.dec_ref(diversion->builtin);
	diversion->builtin = NULL;
}

static bool is_locked;

/* With a GIL there is nothing to lock, and so no lock that a fork could leave held. */
void python_lock(void)
{
	while (python.setup.is_free_threaded && shared_exchange(&is_locked, true))
		continue;
}

void python_unlock(void)
{
	shared_store(&is_locked, false);
}

void *python_allocate(size_t size)
{
	static uint8_t *next;
	static size_t left;

	size = align_up(size, 8);
	if (size > left) {
		left = MAX(size, HEAP_STEP);
		if (!(next = kernel_allocate(left))) {
			left = 0;
			return NULL;
		}
		own_memory_add(next, left);
	}
	left -= size;
	next += size;
	return next - size;
}
