#include "patch/selection.h"

#include <inttypes.h>

#include "binary/elf/linkage.h"
#include "patch/runtimes/runtime.h"
#include "utils/log.h"
#include "utils/text.h"

/* One function's names: its symbols or else its place, and the ifuncs that lead to it. */
struct names {
	const struct module_file *module;
	uint64_t address;
	struct symbol_names symbols; /* made when first needed, as are the next two */
	size_t own_count;
	VEC(char *) shown;
	const char *spelt_out; /* an ifunc, if that is what the user has named */
};

struct error *selection_add(struct selection *selection, const struct spec_list *uses,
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

struct error *selection_parse(struct selection *selection, const struct spec_list *uses,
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

/* What is @libc for a dynamic program is a part of a static one. */
static bool names_linked_libc(const struct item *item, const struct module_file *module)
{
	return item->module && module->is_executable && elf_file_is_static(module->file) &&
	       module_matches(item->module, "libc.so.6", false) &&
	       !module_matches(item->module, module->path, false);
}

static bool names_module(const struct item *item, const struct module_file *module)
{
	const char *soname = elf_file_facts(module->file)->soname;

	if (!item->module)
		return module->is_executable;
	return !strcmp(item->module, ".") || module_matches(item->module, module->path, false) ||
	       names_linked_libc(item, module) ||
	       (soname && module_matches(item->module, soname, false));
}

static bool calls_tracer(const struct module_file *module)
{
	for (const struct runtime_call *call = instrumentation_runtime.calls; call->name; call++)
		if (call->instrumentation && linkage_needs(module->file, call->name))
			return true;
	return false;
}

static bool is_chosen_by_default(const struct selection *selection,
				 const struct module_file *module)
{
	return module->is_executable && !module->is_interpreter && !selection->has_patch_option;
}

bool selection_concerns(struct selection *selection, struct module_file *module)
{
	bool concerns = is_chosen_by_default(selection, module);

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
	names->own_count = module_file_names_at(names->module, names->address, &names->symbols);
	if (!names->own_count)
		vec_push(&names->symbols, "");
	vec_for_each(symbol, &names->symbols)
		vec_push(&names->shown,
			 function_label(names->module, *symbol, names->address, style));
}

static bool matches(struct selection *selection, size_t index, struct names *names)
{
	const struct pattern *pattern = &selection->items.items[index].pattern;
	struct selector *selector = &selection->selectors.items[index];

	if (pattern->matches_all)
		return selector->has_matched = true;
	show_names(names, selection->style);
	vec_for_each(name, &names->shown) {
		if (pattern_names_function(pattern, *name)) {
			if (!names->own_count)
				names->spelt_out = names->symbols.items[name - names->shown.items];
			return selector->has_matched = true;
		}
		if (!selector->has_matched)
			suggestions_offer(&selector->near, *name);
	}
	return false;
}

static void move_to(struct names *names, uint64_t address)
{
	vec_for_each(name, &names->shown)
		free(*name);
	names->shown.count = names->symbols.count = 0;
	names->address = address;
	names->spelt_out = NULL;
}

/* `next` only moves forward, as the addresses do. */
static const char *first_symbol_at(const struct symbols *symbols, size_t *next, uint64_t address)
{
	while (*next < symbols->count && symbols->items[*next].address < address)
		++*next;
	return *next < symbols->count && symbols->items[*next].address == address
		       ? symbols->items[*next].name
		       : "";
}

/* Not the start-up code and the small helpers that every program is linked with. */
static bool is_of_program(const struct survey_function *function, const char *symbol)
{
	return function->form && *symbol && (*symbol != '_' || symbol[1] == 'Z') &&
	       strcmp(symbol, "atexit") != 0;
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
	struct names names = { .module = module };
	auto_vec VEC(size_t) relevant = {};
	bool has_default = is_chosen_by_default(selection, module);
	bool takes_all = has_default && !is_instrumented(survey);
	size_t next_symbol = 0;

	for (size_t i = 0; i < selection->items.count; i++)
		if (names_module(&selection->items.items[i], module))
			vec_push(&relevant, i);
	vec_for_each(function, &survey->functions) {
		bool is_chosen =
			(takes_all && !function->is_of_runtime) || function->instrumentation;
		bool is_spelt_out = false;
		const char *symbol = first_symbol_at(symbols, &next_symbol, function->address);
		bool is_named = false;

		move_to(&names, function->address);
		vec_for_each(index, &relevant) {
			if ((!function->is_of_runtime &&
			     names_linked_libc(&selection->items.items[*index], module)) ||
			    !matches(selection, *index, &names))
				continue;
			is_named = true;
			is_chosen = selection->selectors.items[*index].patches;
			is_spelt_out =
				selection->items.items[*index].pattern.syntax == PATTERN_EXACT;
		}

		/* What no call enters, such as _start, has no calls to miss. */
		if (is_chosen && (function->obstacle != OBSTACLE_NOT_CALLED || is_spelt_out))
			visit(context, function, names.spelt_out ?: symbol);
		else if (has_default && !takes_all && !is_named &&
			 is_of_program(function, symbol) && !module->plain_count++)
			module->first_plain = symbol;
	}
	move_to(&names, 0);
	vec_free(&names.symbols);
	vec_free(&names.shown);
}

/* A -P for all functions means the native ones, unless it names a source file. */
static bool item_concerns_interpreted(const struct item *item, const struct selector *selector)
{
	return !selector->patches || !item->pattern.matches_all ||
	       (item->module && strstr(item->module, ".py"));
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

enum interpreted_choice selection_judge_interpreted(struct selection *selection, const char *name,
						    const char *path)
{
	enum interpreted_choice choice = INTERPRETED_AS_USUAL;

	for (size_t i = 0; i < selection->items.count; i++) {
		const struct item *item = &selection->items.items[i];
		struct selector *selector = &selection->selectors.items[i];

		if (!item_concerns_interpreted(item, selector) ||
		    !module_matches(item->module, path, false))
			continue;
		selector->has_met_module = true;
		if (pattern_matches(&item->pattern, name)) {
			selector->has_matched = true;
			choice = selector->patches ? INTERPRETED_CHOSEN : INTERPRETED_SPARED;
		} else if (!selector->has_matched) {
			suggestions_offer(&selector->near, name);
		}
	}
	return choice;
}

bool selection_concerns_interpreted(const struct selection *selection)
{
	for (size_t i = 0; i < selection->items.count; i++)
		if (item_concerns_interpreted(&selection->items.items[i],
					      &selection->selectors.items[i]))
			return true;
	return false;
}

bool selection_spells_out(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->items.count; i++)
		if (selection->selectors.items[i].patches &&
		    item_spells_out(&selection->items.items[i], name))
			return true;
	return false;
}

void selection_report_unmatched(struct selection *selection, struct module_files *files)
{
	for (size_t i = 0; i < selection->items.count; i++) {
		const struct item *item = &selection->items.items[i];
		struct selector *selector = &selection->selectors.items[i];
		auto_free char *hint = suggestions_finish(&selector->near);
		char letter = selector->patches ? 'P' : 'U';

		selector->near = (struct suggestions){};
		if (selector->has_matched || (!selector->patches && item->pattern.matches_all))
			continue;

		auto_free char *cause =
			item->module ? NULL
				     : module_files_explain_absence(files, item->pattern.text);

		if (selector->has_met_module)
			log_notice("-%c %s matches no function%s", letter, item->text,
				   cause ? cause
				   : *hint || item->module
					   ? hint
					   : " of the executable; for a library's, add @LIBRARY");
		else if (item->module)
			log_notice("-%c %s: no module whose name starts with %s was loaded", letter,
				   item->text, item->module);
	}
}
