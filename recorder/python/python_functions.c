#include "recorder/python/python_functions.h"

#include <fcntl.h>
#include <limits.h>

#include "recorder/python/source_scopes.h"
#include "utils/file.h"
#include "utils/text.h"

#define BUILTIN_PATH "[built-in]"
#define LARGEST_SOURCE (16 << 20)
#define FIRST_WITH_QUALIFIED_NAMES 11

/* What a call costs, in the units of the budget. Most of it is the interpreter's report. */
#define TIMED_COST 2
#define UNTIMED_COST 10

struct description {
	char *name, *path;
	char *library; /* its module, or NULL if it is the program's */
	unsigned line;
	bool is_builtin;
};

static void description_free(struct description *description)
{
	free(description->name);
	free(description->path);
	free(description->library);
}

char *python_asker_directory(struct python_asker asker)
{
	auto_free char *link = xasprintf("/proc/%d/cwd", asker.host_pid);
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path));

	return length > 0 && *path == '/' ? xstrndup(path, (size_t)length) : NULL;
}

/* Or "". The program has chosen the path, which may be that of a device or a pipe. */
static const char *source_of(struct python_functions *functions, struct python_asker asker,
			     const char *path)
{
	if (!functions->source_path || strcmp(functions->source_path, path) != 0) {
		auto_free char *inside = xasprintf("/proc/%d/root%s", asker.host_pid, path);
		struct stat status;

		free(take_pointer(functions->source));
		free(functions->source_path);
		functions->source_path = xstrdup(path);
		if (*path == '/' && !stat(inside, &status) && S_ISREG(status.st_mode) &&
		    status.st_size && status.st_size < LARGEST_SOURCE)
			functions->source = file_read_text(AT_FDCWD, inside);
	}
	return functions->source ?: "";
}

static struct description describe_builtin(struct cursor texts)
{
	const char *module = cursor_string(&texts), *name = cursor_string(&texts);
	const char *type = cursor_string(&texts), *dot = strrchr(type, '.');
	char *library =
		dot ? xstrndup(type, (size_t)(dot - type)) : xstrdup(*module ? module : "builtins");
	const char *prefix = dot ? dot + 1 : *type ? type : library;

	return (struct description){ xasprintf("%s.%s", prefix, name), xstrdup(BUILTIN_PATH),
				     library, .is_builtin = true };
}

/* These two rename themselves when `importlib` is first imported. */
static const char *lasting_name(const char *module)
{
	if (!strcmp(module, "_frozen_importlib"))
		return "importlib._bootstrap";
	return strcmp(module, "_frozen_importlib_external") ? module
							    : "importlib._bootstrap_external";
}

static struct description describe_code(struct python_functions *functions,
					struct python_asker asker,
					const struct python_question *question, struct cursor texts)
{
	const char *module = lasting_name(cursor_string(&texts)), *name = cursor_string(&texts);
	const char *file = cursor_string(&texts), *module_file = cursor_string(&texts);
	auto_free char *directory = python_asker_directory(asker);
	bool is_frozen = text_starts_with(file, "<frozen ") && *module_file;
	char *path = python_full_path(is_frozen ? module_file : file, directory);

	/* Code that was made from a string belongs to the module whose globals it has. */
	auto_free char *home = *path == '<' && *module_file
				       ? python_full_path(module_file, directory)
				       : xstrdup(path);
	struct bytes whole = {};

	if (python_module_is_main(module))
		text_add(&whole, strcmp(name, "<module>") ? "" : "__main__.");
	else if (*module)
		text_printf(&whole, "%s.", module);
	if (question->subject == PYTHON_CODE && strcmp(name, "<module>") != 0 &&
	    asker.interpreter->python.minor < FIRST_WITH_QUALIFIED_NAMES)
		source_scopes_add(source_of(functions, asker, path), question->line, name, &whole);
	text_add(&whole, *name ? name : "<unnamed>");

	bool is_program = program_files_hold(&functions->files, module, home);

	return (struct description){ text_string(&whole), path, is_program ? NULL : xstrdup(module),
				     .line = question->line };
}

static const char *keep(struct python_functions *functions, const char *text)
{
	if (!text)
		return NULL;
	vec_push(&functions->texts, xstrdup(text));
	return vec_last(&functions->texts);
}

/* NULL if it has none. */
static struct value_choice *choose_values(const struct python_functions *functions,
					  const struct description *description)
{
	struct arguments *arguments = functions->tracees->pipeline->arguments;
	struct notices *notices = functions->tracees->notices;
	struct value_choice choice;

	if (!arguments_wanted(arguments))
		return NULL;
	arguments_choose(arguments,
			 &(struct traced_function){ .name = description->name,
						    .module_path = description->path,
						    .is_library_call = description->library },
			 &choice);
	if (choice.wants_events)
		notices_gap(notices, 1,
			    "-W, read= and callsite record nothing for Python functions");
	if (!choice.shown && !choice.hidden && !choice.shows_result)
		return NULL;
	if (!description->is_builtin)
		return memcpy(xmalloc(sizeof(choice)), &choice, sizeof(choice));
	if (arguments_spell_out(arguments, description->name) || choice.shown + 1 > 1 ||
	    choice.hidden)
		notices_gap(notices, 1,
			    "Python does not tell the values of its built-in functions");
	return NULL;
}

static uint32_t add(struct python_functions *functions, struct python_asker asker,
		    const struct description *description)
{
	struct function_table *table = &functions->tracees->pipeline->table;
	bool is_monitored = asker.interpreter->python.minor >= FIRST_WITH_MONITORING;
	struct interpreted_function *interpreted = xmalloc(sizeof(*interpreted));

	*interpreted = (struct interpreted_function){
		keep(functions, description->path),    description->line,
		choose_values(functions, description), TIMED_COST,
		is_monitored ? UNTIMED_COST : 1, /* see libmcount/python/pauses.h */
		.can_switch_off = is_monitored,
	};
	vec_push(&functions->all, interpreted);
	return function_table_add(table, &(struct hooked_function){
						 .module = asker.interpreter,
						 .symbol = keep(functions, description->name),
						 .library = keep(functions, description->library),
						 .address = description->line,
						 .interpreted = interpreted,
						 .is_of_runtime = description->library,
					 });
}

static uint32_t id_of(struct python_functions *functions, struct python_asker asker,
		      const struct description *description)
{
	auto_free char *key =
		xasprintf("%u %u %d %s\n%s", asker.interpreter->number, description->line,
			  !description->library, description->name, description->path);
	uint64_t *id = map_insert(&functions->ids, hash_bytes(key, strlen(key)));

	*id = *id ?: add(functions, asker, description);
	return (uint32_t)*id;
}

static void follow_rule(struct python_functions *functions, struct python_verdict *verdict)
{
	struct function_table *table = &functions->tracees->pipeline->table;
	struct hooked_function *function = &table->functions.items[verdict->id];
	const struct value_choice *values = function->interpreted->values;
	uint32_t actions = function_table_rule(table, verdict->id)->flags;
	struct hook_modes *modes = &functions->planner->modes;

	/* The hooks of native functions know nothing of the Python calls around them. */
	if (actions & (ACTION_FILTER | ACTION_DEPTH)) {
		modes->hides = false;
		shared_store(&functions->tracees->pool.header->hide_key, 0);
	}
	function->can_count = !actions && modes_has_counter(modes, verdict->id);
	verdict->flags |= (function->can_count ? PYTHON_MAY_COUNT : 0) |
			  (function->interpreted->is_switched_off ? PYTHON_IS_IGNORED : 0) |
			  (values && values->shows_result ? PYTHON_KEEPS_RESULT : 0);
	verdict->arguments = values ? values->shown | values->hidden : 0;
}

struct python_verdict python_functions_judge(struct python_functions *functions,
					     struct python_asker asker,
					     const struct python_question *question,
					     struct cursor texts)
{
	auto_cleanup(description_free) struct description description =
		question->subject == PYTHON_BUILTIN
			? describe_builtin(texts)
			: describe_code(functions, asker, question, texts);
	struct python_verdict verdict = { .flags = description.library ? 0 : PYTHON_IS_PROGRAM };

	if (question->subject == PYTHON_FILE)
		return verdict;

	enum interpreted_choice choice = selection_judge_interpreted(
		functions->planner->selection, description.name, description.path);

	if (choice == INTERPRETED_CHOSEN && !description.is_builtin) {
		free(take_pointer(description.library));
		verdict.flags = PYTHON_IS_PROGRAM;
	}
	if (choice != INTERPRETED_SPARED && !(verdict.id = id_of(functions, asker, &description)))
		notices_gap(functions->tracees->notices, 1,
			    "some Python functions are not traced: there are too many");
	if (verdict.id)
		follow_rule(functions, &verdict);
	else
		verdict.flags |= PYTHON_IS_IGNORED;
	return verdict;
}

void python_functions_free(struct python_functions *functions)
{
	vec_for_each(function, &functions->all) {
		free((*function)->values);
		free(*function);
	}
	vec_free(&functions->all);
	program_files_free(&functions->files);
	map_free(&functions->ids);
	words_free(&functions->texts);
	free(functions->source_path);
	free(functions->source);
}
