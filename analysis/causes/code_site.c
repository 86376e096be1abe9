#include "analysis/causes/code_site.h"

#include "trace/naming.h"
#include "utils/text.h"

static bool is_system_library(const char *path)
{
	static const char *const names[] = { "libc.so",   "libc-2.", "libpthread",
					     "libstdc++", "libc++.", "ld-musl" };

	for (size_t i = 0; path && i < ARRAY_SIZE(names); i++)
		if (text_starts_with(path_base(path), names[i]))
			return true;

	/* A static program's calls into its libc lead to this name. */
	return path && !strcmp(path, "libc");
}

static bool is_python(const char *path)
{
	return text_starts_with(path_base(path), "python3") ||
	       text_starts_with(path_base(path), "libpython3");
}

static bool is_system_name(const char *name)
{
	return text_starts_with(name, "std::") || text_starts_with(name, "<std::") ||
	       text_starts_with(name, "__gthread") ||
	       text_starts_with(name, "core::ptr::drop_in_place");
}

static bool is_system_function(const struct recording *recording, uint32_t id)
{
	const struct function *function = recording_function(recording, id);
	const char *source = function_source(function)->path;

	return function->is_kernel || function->is_of_runtime ||
	       (source && code_is_of_system(NULL, source)) || is_system_name(function->name) ||
	       is_system_library(function->is_library_call
					 ? function_library(function)
					 : recording_module_of(recording, function)->path);
}

/* Each builder of rustc has a folder of its own, such as Debian's /usr/src/rustc-1.63.0. */
static bool is_of_rust_library(const char *source)
{
	const char *rest = strstr(source, "/rustc") ?: strstr(source, "/rustlib/");

	return text_starts_with(source, "/rustc/") || (rest && strstr(rest, "/library/"));
}

bool code_is_of_system(const char *module, const char *source)
{
	return is_system_library(module) || strstr(source, "/usr/include/") ||
	       strstr(source, "/include/c++/") || is_of_rust_library(source);
}

/* The outermost that is not in a system's header, or NULL. */
static const struct place_line *own_line(const struct code_place *place)
{
	for (size_t i = place->lines.count; i-- > 0;) {
		const struct place_line *line = &place->lines.items[i];

		if (*line->path && !code_is_of_system(NULL, line->path))
			return line;
	}
	return NULL;
}

char *code_place_name(const struct catalog *catalog, const struct code_place *place,
		      const struct place_line *line, enum demangle_style style)
{
	return naming_show(line && *line->name ? line->name : place->symbol,
			   &catalog->modules.items[place->module], place->start, style);
}

static bool is_own_place(const struct catalog *catalog, const struct code_place *place)
{
	auto_free char *name = code_place_name(catalog, place, own_line(place), DEMANGLE_SIMPLE);
	const char *module = catalog->modules.items[place->module].path;

	return !is_system_name(name) && !is_system_library(module) && !is_python(module);
}

static bool lies_in(const struct code_place *place, const struct function *function)
{
	return place->module == function->module && place->start == function->address;
}

static uint32_t common_path(const struct call_path *paths, uint32_t one, uint32_t other)
{
	while (one != other) {
		if (paths[one].depth >= paths[other].depth)
			one = paths[one].parent;
		else
			other = paths[other].parent;
	}
	return one;
}

/* Whether a function that is not traced has made both calls. */
static bool is_untraced_user(const struct recording *recording, const struct call_path *paths,
			     struct code_point first, struct code_point last)
{
	const struct catalog *catalog = &recording->catalog;
	const struct code_place *place = &catalog->places.items[first.place];

	for (uint32_t at = first.path; at; at = paths[at].parent)
		if (lies_in(place, recording_function(recording, paths[at].function)))
			return false;
	return last.place != NO_PLACE && catalog->places.items[last.place].start == place->start &&
	       is_own_place(catalog, place);
}

struct code_site code_site_spanning(const struct recording *recording,
				    const struct sync_stream *stream, struct code_point first,
				    struct code_point last)
{
	const struct call_path *paths = stream->paths.items;
	uint32_t innermost = common_path(paths, first.path, last.path), at = innermost;

	while (at && is_system_function(recording, paths[at].function))
		at = paths[at].parent;
	if (first.place == NO_PLACE)
		return innermost ? (struct code_site){ paths[at ?: innermost].function, NO_PLACE }
				 : NO_SITE;
	if (!at || is_untraced_user(recording, paths, first, last))
		return (struct code_site){ NO_FUNCTION, first.place };

	bool is_inside = lies_in(&recording->catalog.places.items[first.place],
				 recording_function(recording, paths[at].function));

	return (struct code_site){ paths[at].function, is_inside ? first.place : NO_PLACE };
}

char *code_site_name(const struct recording *recording, struct code_site site,
		     enum demangle_style style)
{
	if (site.function != NO_FUNCTION)
		return xstrdup(function_title(recording_function(recording, site.function)));
	if (site.place == NO_PLACE)
		return xstrdup(UNKNOWN_FUNCTION_NAME);

	const struct code_place *place = &recording->catalog.places.items[site.place];

	return code_place_name(&recording->catalog, place, own_line(place), style);
}

char *code_site_source(const struct recording *recording, struct code_site site)
{
	const struct place_line *line =
		site.place == NO_PLACE ? NULL
				       : own_line(&recording->catalog.places.items[site.place]);

	if (line)
		return xasprintf("%s:%u", path_base(line->path), line->line);
	if (site.function == NO_FUNCTION)
		return NULL;

	const struct function_source *source =
		function_source(recording_function(recording, site.function));

	return source->path ? xasprintf("%s:%u", source->short_path, source->line) : NULL;
}
