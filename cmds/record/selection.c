#include "cmds/record/selection.h"

#include <inttypes.h>

#include "binary/linkage.h"
#include "utils/log.h"
#include "utils/text.h"

#define WHOLE_FIELD(name, letter, help)                                                            \
	{                                                                                          \
		name, letter, "FUNC[@MODULE]", parse_repeated, 0, help, NULL                       \
	}

const struct option_spec selection_option_table[] = {
	WHOLE_FIELD("patch", 'P',
		    "trace the functions that match, in the executable or in the libraries whose "
		    "names start with MODULE; @. is every module (default: .)"),
	WHOLE_FIELD("unpatch", 'U', "leave these alone; the last match decides"),
	{},
};

/* One function's names: its symbols, or else its place. */
struct names {
	const struct module_file *module;
	const struct symbol *symbols;
	size_t count;
	uint64_t address;
	VEC(char *) shown; /* made when first needed */
};

struct error *selection_add(struct selection *selection, const struct option_uses *uses,
			    struct pattern_style style)
{
	vec_for_each(use, uses) {
		struct error *err = items_parse(use->value, style, 0, &selection->items);

		if (err)
			return error_wrap(err, "-%c", use->letter);
		while (selection->selectors.count < selection->items.count) {
			const struct item *item =
				&selection->items.items[selection->selectors.count];

			vec_push(&selection->selectors, { .patches = use->letter == 'P',
							  .near.wanted = item->pattern.text });
		}
	}
	return NULL;
}

struct error *selection_parse(struct selection *selection, const struct option_uses *uses,
			      struct pattern_style style)
{
	*selection = (struct selection){ .style = style.demangle };
	vec_for_each(use, uses)
		selection->has_patch_option |= use->letter == 'P';
	return selection_add(selection, uses, style);
}

void selection_free(struct selection *selection)
{
	vec_for_each(selector, &selection->selectors)
		free(suggestions_finish(&selector->near));
	vec_free(&selection->selectors);
	items_free(&selection->items);
}

char *function_label(const struct module_file *module, const char *symbol, uint64_t address,
		     enum demangle_style style)
{
	if (!*symbol)
		return xasprintf("%s+0x%" PRIx64, path_base(module->path), address);
	return demangle(symbol, style) ?: xstrdup(symbol);
}

static bool names_module(const struct item *item, const struct module_file *module)
{
	const char *soname = elf_file_facts(module->file)->soname;

	if (!item->module)
		return module->is_executable;
	return !strcmp(item->module, ".") || module_matches(item->module, module->path, false) ||
	       (soname && module_matches(item->module, soname, false));
}

static bool calls_tracer(const struct module_file *module)
{
	static const char *const hooks[] = { "mcount", "_mcount", "__fentry__",
					     "__cyg_profile_func_enter" };

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (linkage_needs(module->file, hooks[i]))
			return true;
	return false;
}

bool selection_concerns(struct selection *selection, struct module_file *module)
{
	bool concerns = module->is_executable && !selection->has_patch_option;

	for (size_t i = 0; i < selection->items.count; i++) {
		struct selector *selector = &selection->selectors.items[i];

		if (names_module(&selection->items.items[i], module)) {
			selector->has_met_module = true;
			concerns |= selector->patches;
		}
	}
	return concerns || calls_tracer(module);
}

static void show_names(struct names *names, enum demangle_style style)
{
	if (names->shown.count)
		return;
	for (size_t i = 0; i < MAX(names->count, 1); i++)
		vec_push(&names->shown,
			 function_label(names->module, names->count ? names->symbols[i].name : "",
					names->address, style));
}

static bool matches(struct selection *selection, size_t index, struct names *names)
{
	const struct pattern *pattern = &selection->items.items[index].pattern;
	struct selector *selector = &selection->selectors.items[index];

	if (pattern->matches_all)
		return selector->has_matched = true;
	show_names(names, selection->style);
	vec_for_each(name, &names->shown) {
		if (pattern_names_function(pattern, *name))
			return selector->has_matched = true;
		if (!selector->has_matched)
			suggestions_offer(&selector->near, *name);
	}
	return false;
}

static void move_to(struct names *names, const struct symbols *symbols, uint64_t address)
{
	const struct symbol *end = symbols->items + symbols->count;

	vec_for_each(name, &names->shown)
		free(*name);
	names->shown.count = names->count = 0;
	names->address = address;
	while (names->symbols < end && names->symbols->address < address)
		names->symbols++;
	while (names->symbols + names->count < end &&
	       names->symbols[names->count].address == address)
		names->count++;
}

static bool is_instrumented(const struct survey *survey)
{
	vec_for_each(function, &survey->functions)
		if (function->instrumentation)
			return true;
	return false;
}

void selection_visit(struct selection *selection, struct module_file *module,
		     selection_visitor *visit, void *context)
{
	const struct survey *survey = module_file_survey(module);
	const struct symbols *symbols = module_file_symbols(module);
	struct names names = { .module = module, .symbols = symbols->items };
	auto_vec VEC(size_t) relevant = {};
	bool takes_all =
		module->is_executable && !selection->has_patch_option && !is_instrumented(survey);

	for (size_t i = 0; i < selection->items.count; i++)
		if (names_module(&selection->items.items[i], module))
			vec_push(&relevant, i);
	vec_for_each(function, &survey->functions) {
		bool is_chosen = takes_all || function->instrumentation, is_spelt_out = false;

		move_to(&names, symbols, function->address);
		vec_for_each(index, &relevant) {
			if (!matches(selection, *index, &names))
				continue;
			is_chosen = selection->selectors.items[*index].patches;
			is_spelt_out =
				selection->items.items[*index].pattern.syntax == PATTERN_EXACT;
		}

		/* What no call enters, such as _start, has no calls to miss. */
		if (is_chosen && (function->obstacle != OBSTACLE_NOT_CALLED || is_spelt_out))
			visit(context, function, names.count ? names.symbols->name : "");
	}
	move_to(&names, symbols, 0);
	vec_free(&names.shown);
}

bool selection_keeps_import(struct selection *selection, const struct module_file *module,
			    const char *symbol)
{
	auto_free char *name = NULL;
	bool keeps = true;

	for (size_t i = 0; i < selection->items.count; i++) {
		const struct item *item = &selection->items.items[i];
		struct selector *selector = &selection->selectors.items[i];
		bool says_plt = item->module && !strcmp(item->module, "plt");

		selector->has_met_module |= says_plt;
		if (!says_plt &&
		    (item->pattern.syntax != PATTERN_EXACT || !names_module(item, module)))
			continue;
		name = name ?: function_label(module, symbol, 0, selection->style);
		if (pattern_names_function(&item->pattern, name)) {
			selector->has_matched = true;
			keeps = selector->patches;
		}
	}
	return keeps;
}

void selection_report_unmatched(struct selection *selection)
{
	for (size_t i = 0; i < selection->items.count; i++) {
		const struct item *item = &selection->items.items[i];
		struct selector *selector = &selection->selectors.items[i];
		auto_free char *hint = suggestions_finish(&selector->near);
		char letter = selector->patches ? 'P' : 'U';

		selector->near = (struct suggestions){};
		if (selector->has_matched || (!selector->patches && item->pattern.matches_all))
			continue;
		if (selector->has_met_module)
			log_notice("-%c %s matches no function%s", letter, item->text,
				   *hint || item->module
					   ? hint
					   : " of the executable; for a library's, add @LIBRARY");
		else if (item->module)
			log_notice("-%c %s: no module whose name starts with %s was loaded", letter,
				   item->text, item->module);
	}
}
