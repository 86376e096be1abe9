#include "analysis/diff/pairing.h"

#include <inttypes.h>

#include "analysis/diff/alignment.h"
#include "utils/text.h"

struct function_list {
	struct function **items;
	size_t count, capacity;
};

int pairing_compare_within(const struct function *one, const struct function *other)
{
	return strcmp(one->name, other->name)
		       ?: strcmp(one->symbol, other->symbol) ?: strcmp(function_title(one), function_title(other));
}

/* An overload has its title only where another ran too, so the symbol decides then. */
int pairing_compare_across(const struct function *base, const struct function *other)
{
	int order = strcmp(base->name, other->name);

	if (!order && (function_has_own_title(base) || function_has_own_title(other)))
		order = strcmp(base->symbol, other->symbol);
	return order;
}

static int compare_names(const void *one, const void *other)
{
	return pairing_compare_within(*(struct function *const *)one,
				      *(struct function *const *)other);
}

static void list_by_name(const struct catalog *catalog, struct function_list *out)
{
	vec_for_each(function, &catalog->functions) {
		if (function == &catalog->functions.items[function->namesake])
			vec_push(out, function);
	}
	vec_sort(out, compare_names);
}

uint32_t *pairing_find_partners(const struct recording *from, const struct recording *to)
{
	size_t count = from->catalog.functions.count;
	uint32_t *partners = xreallocarray(NULL, count, sizeof(*partners));
	auto_vec struct function_list froms = {};
	auto_vec struct function_list tos = {};

	list_by_name(&from->catalog, &froms);
	list_by_name(&to->catalog, &tos);
	memset(partners, 0xff, count * sizeof(*partners));
	for (size_t i = 0, j = 0; i < froms.count && j < tos.count;) {
		int order = pairing_compare_across(froms.items[i], tos.items[j]);

		if (!order)
			partners[froms.items[i]->namesake] = tos.items[j]->namesake;
		i += order <= 0;
		j += order >= 0;
	}
	for (uint32_t id = 0; id < count; id++)
		partners[id] = partners[recording_function(from, id)->namesake];
	return partners;
}

/* One module of each side, and their functions that no name pairs, in the order of addresses. */
struct module_pair {
	struct catalog *catalogs[SIDE_COUNT];
	uint32_t modules[SIDE_COUNT];
	struct function_list functions[SIDE_COUNT];
};

static const struct module *module_of(const struct module_pair *pair, enum side side)
{
	return &pair->catalogs[side]->modules.items[pair->modules[side]];
}

static bool is_executable(const struct module_pair *pair, enum side side)
{
	return !strcmp(module_of(pair, side)->path,
		       catalog_fact(pair->catalogs[side], "exename") ?: "");
}

static bool is_same_build(const struct module_pair *pair)
{
	const char *build_id = module_of(pair, SIDE_BASE)->build_id;

	return *build_id && !strcmp(build_id, module_of(pair, SIDE_OTHER)->build_id);
}

/* 0 if the modules have nothing to do with each other. A library's name may end in its version. */
static int likeness(const struct module_pair *pair)
{
	const char *base = path_base(module_of(pair, SIDE_BASE)->path);
	const char *other = path_base(module_of(pair, SIDE_OTHER)->path);
	const char *version = strstr(base, ".so.");

	if (is_same_build(pair))
		return 4;
	if (is_executable(pair, SIDE_BASE) && is_executable(pair, SIDE_OTHER))
		return 3;
	if (!strcmp(base, other))
		return 2;
	return version && !strncmp(base, other, (size_t)(version - base) + strlen(".so."));
}

static int compare_addresses(const void *one, const void *other)
{
	return COMPARE((*(struct function *const *)one)->address,
		       (*(struct function *const *)other)->address);
}

static bool is_own_code(const struct module_pair *pair, enum side side,
			const struct function *function)
{
	return function->module == pair->modules[side] && !function->is_library_call &&
	       !function->is_inlined;
}

static uint64_t hash_of_symbol(const struct function *function)
{
	return hash_bytes(function->symbol, strlen(function->symbol));
}

/* Returns whether any of them lacks a symbol. */
static bool list_candidates(struct module_pair *pair, enum side side)
{
	struct function_list *list = &pair->functions[side];
	struct map named = {}, listed = {};
	bool has_nameless = false;

	vec_for_each(function, &pair->catalogs[!side]->functions) {
		if (is_own_code(pair, !side, function))
			map_insert(&named, hash_of_symbol(function));
	}
	vec_for_each(function, &pair->catalogs[side]->functions) {
		if (!is_own_code(pair, side, function) ||
		    (*function->symbol && map_find(&named, hash_of_symbol(function))) ||
		    (*map_insert(&listed, function->namesake))++)
			continue;
		vec_push(list, function);
		has_nameless |= !*function->symbol;
	}
	vec_sort(list, compare_addresses);
	map_free(&named);
	map_free(&listed);
	return has_nameless;
}

/* For each of the base's candidates, the index of its partner or NO_PARTNER. The caller frees it.
 */
static size_t *align(const struct module_pair *pair)
{
	struct sequence keys[SIDE_COUNT] = {};
	bool is_exact = is_same_build(pair);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vec_for_each(function, &pair->functions[side])
			vec_push(&keys[side], is_exact ? (*function)->address : (*function)->size);
	}

	size_t *partners = alignment_find(&keys[SIDE_BASE], &keys[SIDE_OTHER], !is_exact);

	vec_free(&keys[SIDE_BASE]);
	vec_free(&keys[SIDE_OTHER]);
	return partners;
}

static void copy_name(struct catalog *catalog, struct function *to, const struct function *from)
{
	function_rename(to, xstrdup(from->name));
	function_set_title(to, function_has_own_title(from) ? xstrdup(function_title(from)) : NULL);
	to->symbol = text_pool_add(&catalog->symbols, from->symbol);
	to->is_unpaired = from->is_unpaired;
}

/* False if both have symbols, which differ. */
static bool give_one_name(struct module_pair *pair, struct function *base, struct function *other)
{
	if (*base->symbol && *other->symbol)
		return false;
	if (!*base->symbol && !*other->symbol && base->address != other->address)
		function_rename(base,
				xasprintf("%s (now +0x%" PRIx64 ")", base->name, other->address));
	if (*other->symbol)
		copy_name(pair->catalogs[SIDE_BASE], base, other);
	else
		copy_name(pair->catalogs[SIDE_OTHER], other, base);
	return true;
}

/* Of the candidates that are not NULL. Returns how many have no symbol. */
static size_t mark_unpaired(const struct module_pair *pair, enum side side, bool is_other_stripped)
{
	size_t count = 0;

	vec_for_each(candidate, &pair->functions[side]) {
		struct function *function = *candidate;

		if (!function)
			continue;
		function->is_unpaired = !*function->symbol || is_other_stripped;
		if (*function->symbol)
			continue;
		function_rename(function, xasprintf("%s [unpaired, %s]", function->name,
						    side == SIDE_BASE ? "old" : "new"));
		count++;
	}
	return count;
}

static void describe(const struct module_pair *pair, size_t paired, size_t unpaired,
		     struct bytes *notice)
{
	text_printf(notice,
		    "%sthe two builds of %s %s and lack symbols: ", notice->count ? "; " : "",
		    path_base(module_of(pair, SIDE_BASE)->path),
		    *module_of(pair, SIDE_BASE)->build_id ? "differ" : "may differ");
	if (paired)
		text_printf(notice, "%zu %s paired by size and order%s", paired,
			    paired == 1 ? "function is" : "functions are",
			    unpaired ? ", and " : "");
	if (unpaired)
		text_printf(notice, "%zu function%s cannot be paired", unpaired,
			    unpaired == 1 ? "" : "s");
}

static void pair_functions(struct module_pair *pair, struct bytes *notice)
{
	bool is_stripped[] = { list_candidates(pair, SIDE_BASE),
			       list_candidates(pair, SIDE_OTHER) };
	struct function **olds = pair->functions[SIDE_BASE].items;
	struct function **news = pair->functions[SIDE_OTHER].items;
	size_t paired = 0, unpaired = 0;

	if (!is_stripped[SIDE_BASE] && !is_stripped[SIDE_OTHER])
		return;

	auto_free size_t *partners = align(pair);

	for (size_t i = 0; i < pair->functions[SIDE_BASE].count; i++) {
		if (partners[i] == NO_PARTNER || !give_one_name(pair, olds[i], news[partners[i]]))
			continue;
		olds[i] = news[partners[i]] = NULL;
		paired++;
	}
	if (is_same_build(pair))
		return;
	for (enum side side = 0; side < SIDE_COUNT; side++)
		unpaired += mark_unpaired(pair, side, is_stripped[!side]);
	describe(pair, paired, unpaired, notice);
}

/* False if the base's module has no counterpart that is still free. */
static bool choose_other_module(struct module_pair *pair, const bool *is_taken)
{
	struct module_pair tried = *pair;
	int best = 0;

	for (uint32_t id = 0; id < pair->catalogs[SIDE_OTHER]->modules.count; id++) {
		tried.modules[SIDE_OTHER] = id;
		if (!is_taken[id] && likeness(&tried) > best) {
			best = likeness(&tried);
			pair->modules[SIDE_OTHER] = id;
		}
	}
	return best;
}

/* A function that was both traced and sampled is in the catalog twice. */
static void rename_namesakes(struct catalog *catalog)
{
	vec_for_each(function, &catalog->functions) {
		const struct function *first = &catalog->functions.items[function->namesake];

		if (!*function->symbol && strcmp(function->name, first->name) != 0)
			copy_name(catalog, function, first);
	}
}

char *pairing_rename_stripped(struct recording *base, struct recording *other)
{
	auto_free bool *is_taken = xcalloc(other->catalog.modules.count, sizeof(*is_taken));
	struct bytes notice = {};

	for (uint32_t id = 0; id < base->catalog.modules.count; id++) {
		struct module_pair pair = { { &base->catalog, &other->catalog },
					    .modules = { id } };

		if (*module_of(&pair, SIDE_BASE)->path == '[' ||
		    !choose_other_module(&pair, is_taken))
			continue;
		is_taken[pair.modules[SIDE_OTHER]] = true;
		pair_functions(&pair, &notice);
		vec_free(&pair.functions[SIDE_BASE]);
		vec_free(&pair.functions[SIDE_OTHER]);
	}
	rename_namesakes(&base->catalog);
	rename_namesakes(&other->catalog);
	return notice.count ? text_string(&notice) : NULL;
}
