#include "libmcount/python/functions.h"

#include "libmcount/blocks.h"
#include "libmcount/clock.h"
#include "libmcount/freestanding.h"
#include "libmcount/request.h"
#include "libmcount/stream.h"

#define BUCKET_BITS 13
#define EXTRAS_BEFORE_3_11 144
#define LONGEST_HASHED 1024

/* A recorder that has not answered in time is not waited for again so soon. */
#define RETRY_AFTER_NS 1000000000

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL
#define TYPE_IS_TYPE (1UL << 31)

/* As py_member() counts them. */
enum {
	BUILTIN_SELF = 1,
	BUILTIN_MODULE = 2,
	DESCRIPTOR_TYPE = 0,
	TYPE_METHODS = 27,
	TYPE_ANCESTORS = 41,
};

struct python_functions python_functions = { .generation = 1 };

/* The release store of a new entry pairs with the acquire load in find(). */
static struct python_function **buckets;

static struct python_function unknown; /* for want of memory */
static uint64_t silent_until_ns;

bool python_functions_start(void)
{
	python_lock();
	buckets = buckets ?: python_allocate(sizeof(void *) << BUCKET_BITS);
	python_unlock();
	python_functions.extras_at = python.layout.code.first_traceable
					     ? python.layout.code.first_traceable + 8U
					     : EXTRAS_BEFORE_3_11;
	python_functions.extra_index = python.request_code_extra_index(NULL);
	return buckets && python_functions.extra_index >= 0;
}

void python_functions_forget(void)
{
	python_functions.generation++;
	silent_until_ns = 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return hash ^ hash >> 29;
}

static uint64_t mix_string(uint64_t hash, struct py_object *string)
{
	uint8_t text[LONGEST_HASHED];
	size_t size = python_copy_string(string, text, sizeof(text), NULL);

	for (size_t i = 0; i < size; i++)
		hash = mix(hash, text[i]);
	return mix(hash, ~size);
}

static struct python_function *find(struct python_function **bucket, uint64_t key)
{
	struct python_function *function = shared_load(bucket);

	while (function && function->key != key)
		function = function->next;
	return function;
}

static struct python_function *entry_for(uint64_t key)
{
	struct python_function **bucket = &buckets[key >> (64 - BUCKET_BITS)];
	struct python_function *function = find(bucket, key);

	if (likely(function))
		return function;
	python_lock();
	if (!(function = find(bucket, key)) && (function = python_allocate(sizeof(*function)))) {
		function->key = key;
		function->next = *bucket;
		shared_store(bucket, function);
	}
	python_unlock();
	return function ?: &unknown;
}

static bool is_current(const struct python_function *function)
{
	return shared_load(&function->generation) == python_functions.generation;
}

static void set_verdict(struct python_function *function, struct python_verdict verdict)
{
	function->verdict = verdict;
	function->is_plain = (verdict.flags & ~PYTHON_KEEPS_RESULT) == PYTHON_IS_PROGRAM &&
			     verdict.id && !verdict.arguments;
	python_functions.has_met_program |= verdict.flags & PYTHON_IS_PROGRAM;
	shared_store(&function->generation, python_functions.generation);
}

static struct py_object *code_member(const struct py_frame *frame, size_t offset)
{
	return py_field(struct py_object *, py_frame_code(frame), offset);
}

static uint32_t first_line(const struct py_frame *frame)
{
	return py_field(uint32_t, py_frame_code(frame), python.layout.code.line);
}

static struct py_object *global_of(const struct py_frame *frame, const char *name)
{
	return python_find_item(py_field(struct py_object *, frame, python.layout.frame.globals),
				name);
}

static void describe_code(struct buffer *request, const struct py_frame *frame)
{
	python_add_string(request, global_of(frame, "__name__"));
	python_add_string(request, code_member(frame, python.layout.code.name));
	python_add_string(request, code_member(frame, python.layout.code.file));
	python_add_string(request, global_of(frame, "__file__"));
}

/* The type, among `type` and its ancestors, that has this method; or NULL. */
static struct py_object *find_definer(struct py_object *type,
				      const struct py_method_definition *wanted)
{
	struct py_object *ancestors = py_member(struct py_object *, type, TYPE_ANCESTORS);

	for (size_t i = 0; ancestors && i < py_size_of(ancestors); i++) {
		struct py_object *ancestor =
			py_field(struct py_object *, ancestors, python.layout.tuple_items + 8 * i);
		const struct py_method_definition *each =
			py_member(struct py_method_definition *, ancestor, TYPE_METHODS);

		for (; each && each->name; each++)
			if (each == wanted)
				return ancestor;
	}
	return NULL;
}

/* The type whose method it is, or NULL. */
static struct py_object *owner_of(struct py_object *callable)
{
	if (py_type_of(callable) == python.descriptor_type)
		return py_member(struct py_object *, callable, DESCRIPTOR_TYPE);

	const struct py_method_definition *definition = py_definition_of(callable);
	struct py_object *self = py_member(struct py_object *, callable, BUILTIN_SELF);

	if (!self)
		return NULL;

	struct py_object *definer = find_definer(py_type_of(self), definition);

	if (definer || !(python.type_get_flags(py_type_of(self)) & TYPE_IS_TYPE))
		return definer;
	return find_definer(self, definition) ?: self;
}

static void add_text(struct buffer *request, const char *text)
{
	buffer_add(request, text, strlen(text) + 1);
}

/* The name of a method's type stands in the place of the code's file. */
static void describe_builtin(struct buffer *request, struct py_object *callable)
{
	struct py_object *owner = owner_of(callable);

	python_add_string(request,
			  owner ? NULL : py_member(struct py_object *, callable, BUILTIN_MODULE));
	add_text(request, py_definition_of(callable)->name);
	add_text(request, owner ? py_type_name(owner) : "");
	add_text(request, "");
}

static void ask(struct python_function *function, enum python_subject subject,
		const struct py_frame *frame, struct py_object *callable)
{
	struct python_question question = { python.module, subject,
					    callable ? 0 : first_line(frame) };
	uint32_t culls = shared_load(&blocks_pool()->culled_count);
	struct buffer message = {};

	if (function == &unknown || clock_read(CLOCK_MONOTONIC) < silent_until_ns)
		return;
	stream_note_lookup(true);
	python_begin_request(&message, PYTHON_ASK_FUNCTION);
	buffer_add(&message, &question, sizeof(question));
	if (callable)
		describe_builtin(&message, callable);
	else
		describe_code(&message, frame);
	if (request_send(&message, false) && message.size == sizeof(struct python_verdict)) {
		function->culls_seen = culls;
		set_verdict(function, *(const struct python_verdict *)message.bytes);
	} else {
		silent_until_ns = clock_read(CLOCK_MONOTONIC) + RETRY_AFTER_NS;
	}
	buffer_free(&message);
	stream_note_lookup(false);
}

void python_function_ask(struct python_function *function, const struct py_frame *frame,
			 struct py_object *callable)
{
	ask(function, callable ? PYTHON_BUILTIN : PYTHON_CODE, frame, callable);
}

static void judge(struct python_function *function, struct python_function *file,
		  const struct py_frame *frame)
{
	function->verdict = (struct python_verdict){};
	function->hidden_calls = 0;
	if (!python.setup.asks_of_each_function && !is_current(file))
		ask(file, PYTHON_FILE, frame, NULL);
	if (python.setup.asks_of_each_function || (file->verdict.flags & PYTHON_IS_PROGRAM))
		ask(function, PYTHON_CODE, frame, NULL);
	else if (is_current(file))
		set_verdict(function, function->verdict);
	if (!is_current(function) && blocks_have_reader())
		blocks_count(COUNT_DROPPED_EVENTS);
}

struct python_function *python_function_look_up(const struct py_frame *frame)
{
	uint64_t file = mix_string(mix_string(0, global_of(frame, "__name__")),
				   code_member(frame, python.layout.code.file));
	struct python_function *function = entry_for(mix(
		mix_string(file, code_member(frame, python.layout.code.name)), first_line(frame)));

	if (!is_current(function))
		judge(function, entry_for(file), frame);
	python_lock();
	if (python.code_set_extra(py_frame_code(frame), python_functions.extra_index, function))
		python.err_clear();
	python_unlock();
	return function;
}

struct python_function *python_builtin_look_up(struct py_object *callable)
{
	const struct py_method_definition *definition = py_definition_of(callable);
	uint64_t key = mix(mix(0, (uint64_t)definition), (uint64_t)definition->name);

	/* The types' __new__ methods all have one definition. */
	if (unlikely(definition->name[0] == '_') && !strcmp(definition->name, "__new__") &&
	    py_is_builtin(callable))
		key = mix(key, py_member(uint64_t, callable, BUILTIN_SELF));

	struct python_function *function = entry_for(key);

	if (unlikely(!is_current(function))) {
		function->hidden_calls = 0;
		set_verdict(function, (struct python_verdict){});
	}
	return function;
}
