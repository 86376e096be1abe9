/*
 * api: the parts of CPython that libmcount uses, without its headers.
 *
 * The recorder finds the functions by name. Where the fields of a structure lie is known for each
 * version. Unless it says otherwise, all in this folder needs the GIL, or on a free-threaded build
 * an attached thread state. None of it runs in signal handlers.
 */
#pragma once

#include "libmcount/buffer.h"
#include "libmcount/module.h"
#include "wire/python.h"

struct py_object;
struct py_frame; /* the interpreter's own: a frame object only up to 3.10 */
struct py_thread;

typedef struct py_object *py_method(struct py_object *self, void *arguments, long count);

struct py_method_definition {
	const char *name;
	py_method *function;
	int flags;
	const char *documentation;
};

/* Offsets. One that a version lacks is 0. */
struct python_layout {
	uint16_t header; /* the size of an object's; the last word of it is the type */
	struct {
		uint16_t ident, tracing, profiler, tracer;
		uint16_t loop;  /* points into the C frame of the interpreter's loop */
		uint16_t frame; /* within what `loop` points to, in 3.11 and 3.12 */
	} thread;
	struct {
		uint16_t previous, code, globals, locals, function, owner, instruction, state;
	} frame;
	struct {
		uint16_t flags, positional_count, keyword_count, local_count, line, file, name;
		uint16_t first_traceable, instructions;
	} code;
	uint16_t tuple_items;
};

/* Each function is named after CPython's. */
struct python {
	struct python_setup setup;
	struct python_layout layout;
	uint32_t module; /* its number in the plans */

	struct py_object *none, *true_object;
	struct py_object *bool_type, *int_type, *float_type, *string_type, *bytes_type, *cell_type;
	struct py_object *function_type, *method_type, *descriptor_type;
	struct py_object *builtin_type, *builtin_method_type;

	int (*is_initialized)(void), (*is_finalizing)(void);
	void (*get_argc_argv)(int *count, uint32_t ***words);
	unsigned long (*start_new_thread)(void (*run)(void *), void *argument);
	unsigned long (*get_thread_ident)(void);
	int (*gil_state_ensure)(void);
	void (*gil_state_release)(int state);
	struct py_thread *(*thread_get)(void), *(*thread_head)(void *interpreter);
	struct py_thread *(*thread_next)(struct py_thread *thread);
	void *(*interpreter_main)(void);

	/* Some versions lack these. */
	void (*stop_the_world)(void *interpreter), (*start_the_world)(void *interpreter);
	int (*dict_add_watcher)(void *callback), (*dict_clear_watcher)(int watcher);
	int (*dict_watch)(int watcher, struct py_object *dict);
	int (*dict_unwatch)(int watcher, struct py_object *dict);
	int (*opcode_stack_effect)(int opcode, int argument);

	void (*inc_ref)(struct py_object *object), (*dec_ref)(struct py_object *object);
	struct py_object *(*err_occurred)(void);
	void (*err_clear)(void);
	struct py_object *(*sys_get_object)(const char *name);
	struct py_object *(*get_attr_string)(struct py_object *object, const char *name);
	struct py_object *(*call_method)(struct py_object *object, const char *name,
					 const char *format, ...);
	struct py_object *(*cfunction_new)(const struct py_method_definition *definition,
					   struct py_object *self, struct py_object *module);
	struct py_object *(*intern_from_string)(const char *text);
	struct py_object *(*dict_get_item)(struct py_object *dict, struct py_object *key);
	struct py_object *(*module_get_dict)(struct py_object *module);
	unsigned long (*type_get_flags)(struct py_object *type);
	long (*unicode_get_length)(struct py_object *string);
	uint32_t (*unicode_read_char)(struct py_object *string, long index);
	long long (*long_as_long_long)(struct py_object *number, int *overflows);
	size_t (*long_num_bits)(struct py_object *number);
	int (*long_as_byte_array)(struct py_object *number, uint8_t *out, size_t size,
				  int is_little_endian, int is_signed, int raises);
	long (*request_code_extra_index)(void (*free_extra)(void *));
	int (*code_set_extra)(struct py_object *code, long index, void *extra);
};

extern struct python python __attribute__((visibility("hidden")));

/* Fills `python` for the interpreter in this module. Needs no GIL. */
bool python_set_up(const struct process_module *module, bool is_borrowed);

#define py_field(type, base, offset) (*(type *)((char *)(base) + (offset)))

/* The pointers that follow an object's header, from 0. */
#define py_member(type, object, index) py_field(type, object, python.layout.header + 8 * (index))

static inline struct py_object *py_type_of(const struct py_object *object)
{
	return py_member(struct py_object *, object, -1);
}

static inline const char *py_type_name(const struct py_object *type)
{
	return py_member(const char *, type, 1);
}

/* Of a tuple, or of bytes. */
static inline size_t py_size_of(const struct py_object *object)
{
	return py_member(size_t, object, 0);
}

static inline const uint8_t *py_bytes_of(const struct py_object *bytes)
{
	return &py_member(uint8_t, bytes, 2);
}

static inline bool py_is_builtin(const struct py_object *object)
{
	return py_type_of(object) == python.builtin_type ||
	       py_type_of(object) == python.builtin_method_type;
}

/* From 3.14 on, a frame keeps flags in the low bits of its references. */
static inline struct py_object *py_frame_reference(const struct py_frame *frame, size_t offset)
{
	return (struct py_object *)(py_field(uintptr_t, frame, offset) & ~7UL);
}

static inline struct py_object *py_frame_code(const struct py_frame *frame)
{
	return py_frame_reference(frame, python.layout.frame.code);
}

static inline struct py_frame *py_frame_previous(const struct py_frame *frame)
{
	return py_field(struct py_frame *, frame, python.layout.frame.previous);
}

/* An address within the C frame of the thread's innermost loop, in 3.10 to 3.12. Otherwise 0. */
static inline uint64_t py_thread_loop(const struct py_thread *thread)
{
	return python.layout.thread.loop ? py_field(uint64_t, thread, python.layout.thread.loop)
					 : 0;
}

static inline struct py_frame *py_thread_frame(const struct py_thread *thread)
{
	const void *holder = thread;

	if (python.setup.minor_version == 11 || python.setup.minor_version == 12)
		holder = py_field(const void *, thread, python.layout.thread.loop);
	return py_field(struct py_frame *, holder, python.layout.thread.frame);
}

static inline bool py_thread_is_of_main_interpreter(const struct py_thread *thread)
{
	return py_field(void *, thread, 16) == python.interpreter_main();
}

/* From 3.11 on: whether a frame at this offset in its code has yet to pass its first RESUME. */
static inline bool py_code_is_at_start(const struct py_object *code, long offset)
{
	return offset <= 2L * py_field(int, code, python.layout.code.first_traceable);
}

/* Returns how many bytes it has written, which is at most 4. */
size_t python_put_utf8(uint32_t character, uint8_t *out);

/*
 * Copies a string as UTF-8, without changing the object, and returns the size. Anything else counts
 * as empty. `is_cut` may be NULL.
 */
size_t python_copy_string(struct py_object *string, uint8_t *out, size_t room, bool *is_cut);

/* A module that has been imported, as a borrowed reference, or NULL. */
struct py_object *python_find_module(const char *name);

/* The same for an item of a dictionary. */
struct py_object *python_find_item(struct py_object *dict, const char *key);

/* Makes a built-in function run other code, however the program has got hold of it. */
struct python_diversion {
	const char *name;
	py_method *replacement, *original;
	struct py_object *builtin;
	struct py_method_definition copy, *definition;
};

void python_divert(struct python_diversion *diversion, struct py_object *module);
void python_undivert(struct python_diversion *diversion);

/* Adds a string to a request, with a NUL. */
void python_add_string(struct buffer *request, struct py_object *string);

/* These three need no GIL. */
bool python_start_thread(void (*run)(void *), void *argument);
void python_begin_request(struct buffer *request, enum python_request type);
void python_tell_gap(enum python_gap gap);

/* For the few changes that threads of a free-threaded build share. It is never held for long. */
void python_lock(void);
void python_unlock(void);

/* Zeroed memory that is never given back, or NULL. The lock must be held. */
void *python_allocate(size_t size);
