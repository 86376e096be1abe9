#include "utils/text.h"
#include "views/script/engine.h"

#define BATCH_SIZE 256

struct script {
	const struct engine *engine;
	VEC(struct pattern) patterns;
	uint32_t name_count;
	struct error *ending; /* why it is over, or NULL */
	struct bytes payloads;
	size_t step_count;
	bool has_output_waiting;
	struct script_step steps[BATCH_SIZE];
};

static const struct engine *engine_of(const char *path)
{
	static const struct engine *const engines[] = { &lua_engine, &python_engine };

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		if (strcmp(strrchr(path, '.') ?: "", engines[i]->ending) == 0)
			return engines[i];
	}
	return NULL;
}

static struct error *load(struct script *script, const struct script_start *start)
{
	auto_cleanup(words_free) struct words texts = {};
	struct error *err = script->engine->load(start->path, &texts);

	for (size_t i = 0; !err && i < texts.count; i++) {
		struct pattern pattern;

		err = pattern_compile(texts.items[i], start->style, &pattern);
		if (err)
			return error_wrap(err, "%s: UFTRACE_FUNCS", start->path);
		vec_push(&script->patterns, pattern);
	}
	return err ?: script->engine->begin(start);
}

struct error *script_open(const struct script_start *start, struct script **out)
{
	const struct engine *engine = engine_of(start->path);

	if (!engine)
		return error_new("the name of a script ends in .lua or .py, and %s does not",
				 start->path);

	struct script *script = xcalloc(1, sizeof(*script));

	script->engine = engine;
	script->ending = load(script, start);
	if (script->ending && script->ending->code != SCRIPT_EXITED)
		return script_close(script);
	engine->flush();
	*out = script;
	return NULL;
}

static void run_batch(struct script *script)
{
	if (!script->ending && script->step_count) {
		script->ending = script->engine->run(script->steps, script->step_count,
						     script->payloads.items);
		script->has_output_waiting = true;
	}
	script->step_count = script->payloads.count = 0;
}

struct error *script_close(struct script *script)
{
	run_batch(script);

	struct error *err = script->ending ?: script->engine->end();

	script->engine->unload();
	vec_for_each(pattern, &script->patterns)
		pattern_free(pattern);
	vec_free(&script->patterns);
	vec_free(&script->payloads);
	free(script);
	if (err && err->code == SCRIPT_EXITED)
		error_free(take_pointer(err));
	return err;
}

bool script_wants(const struct script *script, const char *name)
{
	vec_for_each(pattern, &script->patterns) {
		if (pattern_names_function(pattern, name))
			return true;
	}
	return !script->patterns.count;
}

uint32_t script_name(struct script *script, const char *name)
{
	if (!script->ending)
		script->engine->add_name(name);
	return ++script->name_count;
}

struct script_step *script_next(struct script *script)
{
	return &script->steps[script->step_count];
}

bool script_take(struct script *script, const void *payload, size_t size)
{
	struct script_step *step = &script->steps[script->step_count++];

	step->payload_at = (uint32_t)script->payloads.count;
	step->payload_size = (uint32_t)size;
	if (size)
		bytes_add(&script->payloads, payload, size);
	if (script->step_count == BATCH_SIZE)
		run_batch(script);
	return !script->ending;
}

void script_flush(struct script *script)
{
	run_batch(script);
	if (script->has_output_waiting)
		script->engine->flush();
	script->has_output_waiting = false;
}
