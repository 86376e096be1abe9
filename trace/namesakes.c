#include "trace/namesakes.h"

#include "binary/names/demangle.h"
#include "utils/map.h"
#include "utils/text.h"

/* A function is compared with at most this many others that have its symbol. */
#define MOST_COMPARED 64

struct functions {
	struct function **items;
	size_t count, capacity;
};

/* From the briefest on. */
enum title_form {
	WITH_PARAMETERS,
	WITH_OUTER_ARGUMENTS,
	WITH_ARGUMENTS,
	WITH_BOTH,
	WITH_VARIANT,
	WITH_SOURCE,
	TITLE_FORMS
};

/* `firsts` is a hash table of ids, from 1. It has `room` places, and is never full. */
static uint32_t find_first(const struct catalog *catalog, uint32_t *firsts, size_t room,
			   uint32_t id)
{
	const struct function *function = &catalog->functions.items[id];

	for (uint64_t hash = hash_bytes(function->name, strlen(function->name));; hash++) {
		uint32_t *first = &firsts[hash % room];

		*first = *first ?: id + 1;

		const struct function *other = &catalog->functions.items[*first - 1];

		if (other->is_kernel == function->is_kernel &&
		    strcmp(other->name, function->name) == 0)
			return *first - 1;
	}
}

void namesakes_by_name(struct catalog *catalog)
{
	size_t room = 4 * catalog->functions.count + 1;
	auto_free uint32_t *firsts = xcalloc(room, sizeof(*firsts));

	for (uint32_t id = 0; id < catalog->functions.count; id++)
		catalog->functions.items[id].namesake = find_first(catalog, firsts, room, id);
}

/* For two functions with one symbol. A header's static function has a copy in each file. */
static bool are_same(const struct function *one, const struct function *other)
{
	if (one->module != other->module ||
	    (one->address == other->address && !other->is_inlined) || one->is_library_call ||
	    other->is_library_call)
		return true;

	const struct function_source *source = function_source(one),
				     *other_source = function_source(other);

	if (source->path && other_source->path)
		return source->line == other_source->line &&
		       !strcmp(source->path, other_source->path);
	return one->size == other->size || one->is_inlined || other->is_inlined;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *one = *(struct function *const *)left;
	const struct function *other = *(struct function *const *)right;

	return COMPARE(one->namesake, other->namesake)
		       ?: strcmp(one->symbol, other->symbol) ?: COMPARE(one, other);
}

static void find_distinct(const struct catalog *catalog, const struct functions *group,
			  struct functions *distinct)
{
	vec_for_each(member, group) {
		struct function *same = NULL;

		for (size_t i = distinct->count;
		     !same && i-- && i + MOST_COMPARED >= distinct->count &&
		     !strcmp(distinct->items[i]->symbol, (*member)->symbol);)
			same = are_same(distinct->items[i], *member) ? distinct->items[i] : NULL;
		if (!same)
			vec_push(distinct, same = *member);
		(*member)->namesake = (uint32_t)(same - catalog->functions.items);
	}
}

static void make_titles(const struct function *function, char *titles[TITLE_FORMS])
{
	struct demangled_parts parts;

	if (demangle_parts(function->symbol, &parts)) {
		titles[WITH_PARAMETERS] = xasprintf("%s%s", function->name, parts.parameters);
		titles[WITH_OUTER_ARGUMENTS] = xstrdup(parts.brief_name);
		titles[WITH_ARGUMENTS] = xstrdup(parts.name);
		titles[WITH_BOTH] = xasprintf("%s%s", parts.name, parts.parameters);
		if (parts.variant)
			titles[WITH_VARIANT] = xasprintf("%s [%s]", function->name, parts.variant);
		demangled_parts_free(&parts);
	}
	if (function_source(function)->path)
		titles[WITH_SOURCE] = xasprintf("%s [%s:%u]", function->name,
						path_base(function_source(function)->path),
						function_source(function)->line);
}

static uint64_t *uses_of(struct map *uses, enum title_form form, const char *title)
{
	return map_insert(uses, hash_bytes(title, strlen(title)) + (form > WITH_BOTH));
}

static void give_titles(const struct functions *distinct)
{
	auto_free char *(*titles)[TITLE_FORMS] = xcalloc(distinct->count, sizeof(*titles));
	struct map uses[TITLE_FORMS] = {};

	for (size_t i = 0; i < distinct->count; i++) {
		make_titles(distinct->items[i], titles[i]);
		for (enum title_form form = 0; form < TITLE_FORMS; form++)
			if (titles[i][form])
				++*uses_of(&uses[form], form, titles[i][form]);
	}
	for (size_t i = 0; i < distinct->count; i++) {
		char *best = NULL;

		for (enum title_form form = 0; form < TITLE_FORMS; form++) {
			char *title = titles[i][form];
			bool is_better =
				title && *uses_of(&uses[form], form, title) == 1 &&
				(!best || (form <= WITH_BOTH && strlen(title) < strlen(best)));

			free(is_better ? best : title);
			best = is_better ? title : best;
		}
		function_set_title(distinct->items[i],
				   best ?: xasprintf("%s #%zu", distinct->items[i]->name, i + 1));
	}
	for (enum title_form form = 0; form < TITLE_FORMS; form++)
		map_free(&uses[form]);
}

static void part_group(struct catalog *catalog, const struct functions *group)
{
	auto_vec struct functions distinct = {};

	find_distinct(catalog, group, &distinct);
	if (distinct.count == 1)
		return;
	give_titles(&distinct);
	vec_for_each(member, group) {
		const struct function *first = &catalog->functions.items[(*member)->namesake];

		if (first != *member)
			function_set_title(*member, xstrdup(function_title(first)));
	}
}

void namesakes_tell_apart(struct catalog *catalog)
{
	auto_free bool *is_shared = xcalloc(catalog->functions.count + 1, sizeof(bool));
	auto_vec struct functions sharing = {};

	namesakes_by_name(catalog);
	for (uint32_t id = 0; id < catalog->functions.count; id++)
		is_shared[catalog->functions.items[id].namesake] |=
			catalog->functions.items[id].namesake != id;
	vec_for_each(function, &catalog->functions)
		if (is_shared[function->namesake])
			vec_push(&sharing, function);
	vec_sort(&sharing, compare_functions);
	for (size_t first = 0, end = 0; first < sharing.count; first = end) {
		while (end < sharing.count &&
		       sharing.items[end]->namesake == sharing.items[first]->namesake)
			end++;
		part_group(catalog,
			   &(struct functions){ sharing.items + first, .count = end - first });
	}
}

void namesakes_merge(struct catalog *catalog, const char *name)
{
	uint32_t first = NO_FUNCTION;

	vec_for_each(function, &catalog->functions) {
		if (strcmp(function->name, name) != 0)
			continue;
		first = MIN(first, (uint32_t)(function - catalog->functions.items));
		function->namesake = first;
		function_set_title(function, NULL);
	}
}
