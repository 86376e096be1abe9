#include "trace/function.h"

#include "utils/text.h"

static const struct {
	const char *word, *suffix;
} marks[] = {
	[MARK_NONE] = { "", "" },
	[MARK_CULLED] = { "culled", " [culled]" },
	[MARK_COUNTED] = { "counted", " [counted]" },
	[MARK_UNTIMED] = { "untimed", " [untimed]" },
	[MARK_UNPATCHED] = { "unpatched", " [unpatched]" },
};

const char *mark_word(enum mark mark)
{
	return marks[mark].word;
}

const char *mark_suffix(enum mark mark)
{
	return marks[mark].suffix;
}

void function_free(struct function *function)
{
	struct function_extras *extras = function->extras;

	if (function->name != function->symbol)
		free((char *)function->name);
	if (!extras)
		return;
	free(extras->safe_name);
	free(extras->title);
	free(extras->safe_title);
	free(extras->library);
	words_free(&extras->aliases);
	free(extras->source.path);
	free(extras);
}

struct function_extras *function_make_extras(struct function *function)
{
	if (!function->extras)
		function->extras = xcalloc(1, sizeof(*function->extras));
	return function->extras;
}

void function_set_name(struct function *function, char *name)
{
	if (!strcmp(name, function->symbol))
		free(take_pointer(name));
	function->name = name ?: function->symbol;

	auto_free char *safe_name = text_escaped(function->name);

	if (strcmp(safe_name, function->name) != 0)
		function_make_extras(function)->safe_name = take_pointer(safe_name);
}

void function_rename(struct function *function, char *name)
{
	if (function->name != function->symbol)
		free((char *)function->name);
	if (function->extras)
		free(take_pointer(function->extras->safe_name));
	function_set_name(function, name);
}

void function_set_title(struct function *function, char *title)
{
	struct function_extras *extras = function_make_extras(function);

	free(extras->title);
	free(extras->safe_title);
	extras->title = title;
	extras->safe_title = title ? text_escaped(title) : NULL;
}

void function_set_source(struct function *function, const char *path, uint32_t line)
{
	struct function_source *source = &function_make_extras(function)->source;

	free(source->path);
	source->short_path = source->path = xstrdup(path);
	source->line = line;
}

bool function_forks(const struct function *function)
{
	static const char *const names[] = { "fork", "vfork", "daemon", "posix.fork" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(function->symbol, names[i]) == 0)
			return true;
	}
	return false;
}
