#include "recorder/python/program_files.h"

#include "utils/text.h"

char *python_full_path(const char *path, const char *directory)
{
	if (!*path || *path == '<' || (*path != '/' && !directory))
		return xstrdup(path);

	auto_free char *whole = xasprintf("%s/%s", *path == '/' ? "" : directory, path);
	struct bytes plain = {};

	for (char *rest = whole, *part; (part = strsep(&rest, "/"));) {
		if (!strcmp(part, ".."))
			while (plain.count && plain.items[--plain.count] != '/')
				continue;
		else if (*part && strcmp(part, ".") != 0)
			text_printf(&plain, "/%s", part);
	}
	text_add(&plain, plain.count ? "" : "/");
	return text_string(&plain);
}

static void add_once(struct words *words, const char *text, size_t length)
{
	vec_for_each(word, words)
		if (strlen(*word) == length && !memcmp(*word, text, length))
			return;
	vec_push(words, xstrndup(text, length));
}

static void add_folder_of(struct words *folders, const char *path)
{
	if (path && *path == '/')
		add_once(folders, path, (size_t)(path_base(path) - path));
}

static void add_folder(struct words *folders, const char *path)
{
	auto_free char *inside = xasprintf("%s/", path && path[1] ? path : "");

	add_folder_of(folders, path ? inside : NULL);
}

/* The length of the innermost of the folders that holds the path, or 0. */
static size_t innermost_holding(const struct words *folders, const char *path)
{
	size_t length = 0;

	vec_for_each(folder, folders)
		if (text_starts_with(path, *folder))
			length = MAX(length, strlen(*folder));
	return length;
}

/* The same for the folders of libraries. */
static size_t innermost_library(const struct program_files *files, const char *path)
{
	static const char *const names[] = { "/site-packages/", "/dist-packages/" };
	size_t length = innermost_holding(&files->standard_folders, path);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *found = strstr(path, names[i]);

		length = MAX(length, found ? (size_t)(found - path) + strlen(names[i]) : 0);
	}
	return length;
}

/* Python follows a link to the script when it looks for modules beside that. */
static void add_script(struct program_files *files, const char *path)
{
	auto_free char *target = *path == '/' ? realpath(path, NULL) : NULL;

	add_folder_of(&files->folders, path);
	add_folder_of(&files->folders, target);
}

/* The letter of the option that says what to run, with its value in `*value`; or 0 for a script. */
static char find_operand(struct cursor words, const char **value)
{
	cursor_string(&words);
	while (*(*value = cursor_string(&words)) == '-' && (*value)[1] &&
	       strcmp(*value, "--") != 0) {
		const char *option = (*value)[1] == '-' ? NULL : strpbrk(*value, "cmWX");

		if (!strcmp(*value, "--check-hash-based-pycs"))
			cursor_string(&words);
		if (!option)
			continue;
		*value = option[1] ? option + 1 : cursor_string(&words);
		if (*option == 'c' || *option == 'm')
			return *option;
	}
	return !**value || !strcmp(*value, "-") ? 'c' : '\0';
}

/* Such as pytest or gunicorn, which lies beside the interpreter and runs the code that is here. */
static bool is_installed_command(const char *interpreter, const char *script)
{
	size_t length = (size_t)(path_base(script) - script);

	return *script == '/' && text_starts_with(path_base(interpreter), "python") &&
	       path_base(interpreter) == interpreter + length &&
	       !memcmp(interpreter, script, length);
}

void program_files_note_start(struct program_files *files, struct cursor texts,
			      const char *directory, bool is_embedded)
{
	auto_free char *encodings = python_full_path(cursor_string(&texts), directory);
	auto_free char *script = python_full_path(cursor_string(&texts), directory);
	char *package = strstr(encodings, "/encodings/");
	const char *value;
	char option = find_operand(texts, &value);

	if (package) {
		package[1] = '\0';
		add_folder_of(&files->standard_folders, encodings);
	}
	add_script(files, script);
	if (!option && is_installed_command(cursor_string(&texts), value))
		add_folder(&files->folders, directory);
	if (is_embedded)
		return add_folder(&files->folders, "/");
	if (option == 'm')
		add_once(&files->packages, value, strcspn(value, "."));
	if (option == 'm' || (option == 'c' && !strstr(value, "from multiprocessing.")))
		add_folder(&files->folders, directory);
}

bool python_module_is_main(const char *module)
{
	return !strcmp(module, "__main__") || !strcmp(module, "__mp_main__");
}

bool program_files_hold(struct program_files *files, const char *module, const char *path)
{
	size_t length = strcspn(module, ".");

	if (python_module_is_main(module)) {
		add_script(files, path);
		return true;
	}
	vec_for_each(package, &files->packages)
		if (strlen(*package) == length && !memcmp(*package, module, length))
			return true;
	return innermost_holding(&files->folders, path) > innermost_library(files, path);
}

void program_files_free(struct program_files *files)
{
	words_free(&files->folders);
	words_free(&files->standard_folders);
	words_free(&files->packages);
}
