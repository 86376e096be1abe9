/*
 * python: runs a script in Python 3, through driver.py.
 *
 * libpython is loaded only now, and only its stable ABI is used: any version will do, and none is
 * needed to build or to install.
 */
#include <dlfcn.h>
#include <wchar.h>

#include "utils/embed.h"
#include "utils/version.h"
#include "views/script/engine.h"
#include "views/script/values.h"

EMBED_TEXT(python_driver, "views/script/driver.py");

#define OLDEST_MINOR_VERSION 7
#define NEWEST_MINOR_VERSION 20
#define FILE_INPUT 257

typedef struct python_object object;

static struct {
	void (*Py_InitializeEx)(int handles_signals);
	void (*Py_Finalize)(void);
	object *(*Py_CompileString)(const char *text, const char *name, int start);
	object *(*PyImport_ExecCodeModule)(const char *name, object *code);
	object *(*PyObject_CallMethod)(object *self, const char *name, const char *format, ...);
	object *(*PyObject_GetAttrString)(object *self, const char *name);
	object *(*Py_BuildValue)(const char *format, ...);
	object *(*PyBytes_FromStringAndSize)(const char *data, ssize_t size);
	char *(*PyBytes_AsString)(object *bytes);
	int (*PyArg_ParseTuple)(object *tuple, const char *format, ...);
	int (*PyList_Append)(object *list, object *item);
	ssize_t (*PyList_Size)(object *list);
	object *(*PyList_GetItem)(object *list, ssize_t index);
	int (*PyObject_IsTrue)(object *self);
	void (*PyErr_Print)(void);
	void (*Py_DecRef)(object *self);
} api;

static bool is_started;
static object *driver;

static void *open_library(void)
{
	const char *chosen = getenv("CALLTRAIL_LIBPYTHON");
	void *library = chosen ? dlopen(chosen, RTLD_NOW | RTLD_GLOBAL) : NULL;

	for (int minor = NEWEST_MINOR_VERSION; !chosen && !library && minor >= OLDEST_MINOR_VERSION;
	     minor--) {
		auto_free char *name = xasprintf("libpython3.%d.so.1.0", minor);

		library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
	}
	return library;
}

#define FIND(name) (api.name = dlsym(library, #name))

static struct error *start_python(void)
{
	void *library = open_library();

	if (!library)
		return error_new(
			"a Python script needs libpython: install it (Debian's "
			"libpython3-dev brings it), or set CALLTRAIL_LIBPYTHON to its path");
	if (!(FIND(Py_InitializeEx) && FIND(Py_Finalize) && FIND(Py_CompileString) &&
	      FIND(PyImport_ExecCodeModule) && FIND(PyObject_CallMethod) &&
	      FIND(PyObject_GetAttrString) && FIND(Py_BuildValue) &&
	      FIND(PyBytes_FromStringAndSize) && FIND(PyBytes_AsString) && FIND(PyArg_ParseTuple) &&
	      FIND(PyList_Append) && FIND(PyList_Size) && FIND(PyList_GetItem) &&
	      FIND(PyObject_IsTrue) && FIND(PyErr_Print) && FIND(Py_DecRef)))
		return error_new("cannot use libpython: %s", dlerror());

	/*
	 * Without this, Python loads the modules of the first python3 on PATH, perhaps another
	 * build.
	 */
	void (*set_program_name)(const wchar_t *name) = dlsym(library, "Py_SetProgramName");

	if (set_program_name)
		set_program_name(L"/proc/self/exe");
	api.Py_InitializeEx(false);
	is_started = true;
	return NULL;
}

/* Takes over what a function of the driver returned. */
static struct error *outcome_of(object *result)
{
	struct error *err = NULL;
	const char *message;
	int code;

	if (!result) {
		api.PyErr_Print();
		return error_new("Python has failed");
	}
	if (api.PyObject_IsTrue(result) && api.PyArg_ParseTuple(result, "iy", &code, &message)) {
		err = error_new("%s", message);
		err->code = code;
	}
	api.Py_DecRef(result);
	return err;
}

static struct error *load(const char *path, struct words *patterns)
{
	struct error *err = start_python();

	if (err)
		return err;

	object *code = api.Py_CompileString(python_driver, "<calltrail>", FILE_INPUT);

	driver = code ? api.PyImport_ExecCodeModule("_calltrail", code) : NULL;
	api.Py_DecRef(code);
	err = outcome_of(driver ? api.PyObject_CallMethod(driver, "load", "(y)", path) : NULL);
	if (err)
		return err;

	object *list = api.PyObject_GetAttrString(driver, "patterns");

	for (ssize_t i = 0; i < api.PyList_Size(list); i++)
		vec_push(patterns, xstrdup(api.PyBytes_AsString(api.PyList_GetItem(list, i))));
	api.Py_DecRef(list);
	return NULL;
}

/* Takes over the item. */
static void append(object *list, object *item)
{
	api.PyList_Append(list, item);
	api.Py_DecRef(item);
}

static struct error *begin(const struct script_start *start)
{
	object *words = api.Py_BuildValue("[]");

	for (char *const *word = start->words; *word; word++)
		append(words, api.Py_BuildValue("y", *word));
	return outcome_of(api.PyObject_CallMethod(driver, "begin", "(isN)", start->is_recording,
						  CALLTRAIL_VERSION_LINE, words));
}

static void add_name(const char *name)
{
	api.Py_DecRef(api.PyObject_CallMethod(driver, "add_name", "(y)", name));
}

static object *object_of(const struct script_value *value)
{
	if (value->kind == SCRIPT_TEXT)
		return api.PyBytes_FromStringAndSize((const char *)value->text.items,
						     (ssize_t)value->text.count);
	if (value->kind == SCRIPT_REAL)
		return api.Py_BuildValue("d", value->real);
	return api.Py_BuildValue(value->kind == SCRIPT_SIGNED ? "L" : "K", value->integer);
}

static object *values_of(const struct script_step *step, const uint8_t *payloads,
			 struct script_value *value)
{
	struct cursor payload =
		cursor_over(payloads ? payloads + step->payload_at : NULL, step->payload_size);
	object *list = api.Py_BuildValue("[]");

	if (step->hook == SCRIPT_EVENT) {
		script_value_of_event(payload, value);
		append(list, object_of(value));
		return list;
	}
	while (script_value_next(&payload, value))
		append(list, object_of(value));
	return list;
}

static struct error *run(const struct script_step *steps, size_t count, const uint8_t *payloads)
{
	object *list = api.Py_BuildValue("[]");
	struct script_value value = {};

	for (const struct script_step *step = steps; step < steps + count; step++)
		append(list, api.Py_BuildValue("(IIIKKIKN)", step->hook, step->tid, step->depth,
					       step->timestamp, step->address, step->name,
					       step->duration, values_of(step, payloads, &value)));
	vec_free(&value.text);
	return outcome_of(api.PyObject_CallMethod(driver, "run", "(N)", list));
}

static struct error *end(void)
{
	return outcome_of(api.PyObject_CallMethod(driver, "end", NULL));
}

static void flush(void)
{
	error_free(outcome_of(api.PyObject_CallMethod(driver, "flush", NULL)));
}

static void unload(void)
{
	if (is_started)
		api.Py_Finalize();
	is_started = false;
}

const struct engine python_engine = { ".py", load, begin, add_name, run, end, flush, unload };
