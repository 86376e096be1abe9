#include "patch/function_table.h"

#include "binary/dwarf/source_lines.h"
#include "patch/selection.h"
#include "wire/event.h"

#define MOST_ALIASES 256

/* In `sources`, for a module that has been looked at in vain. */
static char no_lines;
#define NO_LINES ((struct source_lines *)&no_lines)

void function_table_start(struct function_table *table, struct filter_rules *rules,
			  enum demangle_style style)
{
	*table = (struct function_table){ .rules = rules, .style = style };
	vec_resize(&table->functions, 1);
}

void function_table_free(struct function_table *table)
{
	vec_for_each(lines, &table->sources)
		if (*lines && *lines != NO_LINES)
			source_lines_close(*lines);
	vec_free(&table->sources);
	vec_free(&table->functions);
	words_free(&table->kernel_names);
}

char *function_table_label(const struct function_table *table,
			   const struct hooked_function *function)
{
	return function_label(function->module, function->symbol, function->address, table->style);
}

const char *function_table_find_source(struct function_table *table,
				       const struct hooked_function *function, unsigned *line)
{
	struct module_file *module = function->module;
	const char *path;

	if (function->interpreted)
		return (*line = function->interpreted->line) ? function->interpreted->path : NULL;
	if (function->library || !module)
		return NULL;
	vec_resize(&table->sources, MAX(table->sources.count, module->number + 1));

	struct source_lines **lines = &table->sources.items[module->number];

	if (!*lines)
		*lines = source_lines_open(module->file, module->symbol_directory) ?: NO_LINES;
	if (*lines == NO_LINES || !source_lines_find(*lines, function->address, &path, line))
		return NULL;
	return path;
}

void hooked_function_other_symbols(const struct hooked_function *function, struct symbol_names *out)
{
	auto_vec struct symbol_names all = {};

	if (!function->library && !function->interpreted && function->module->has_symbols)
		module_file_names_at(function->module, function->address, &all);
	vec_for_each(symbol, &all)
		if (strcmp(*symbol, function->symbol) != 0 && out->count < MOST_ALIASES)
			vec_push(out, *symbol);
}

void function_table_aliases(const struct function_table *table,
			    const struct hooked_function *function, struct words *out)
{
	auto_vec struct symbol_names symbols = {};

	hooked_function_other_symbols(function, &symbols);
	vec_for_each(symbol, &symbols)
		vec_push(out, function_label(function->module, *symbol, 0, table->style));
}

/* Id 0 stands for a function that gets none. Names are demangled only if a rule reads them. */
static void resolve(struct function_table *table, const struct hooked_function *function,
		    uint32_t id)
{
	bool needs_name = function->module && filter_rules_items(table->rules)->count;
	auto_free char *name = needs_name ? function_table_label(table, function) : NULL;
	auto_cleanup(words_free) struct words aliases = {};
	unsigned line;

	if (needs_name)
		function_table_aliases(table, function, &aliases);

	const struct function_facts facts = {
		.name = name ?: function->symbol,
		.aliases = aliases.items,
		.alias_count = aliases.count,
		.module_path = function->interpreted ? function->interpreted->path
			       : function->module    ? function->module->path
						     : function->library,
		.source_file = id && filter_rules_need_source(table->rules)
				       ? function_table_find_source(table, function, &line)
				       : NULL,
		.size = function->size,
		.is_library_call = function->module && function->library,
	};

	if (id)
		filter_rules_add_function(table->rules, id, &facts);
	else
		filter_rules_resolve(table->rules, &facts);
}

uint32_t function_table_add(struct function_table *table, const struct hooked_function *function)
{
	uint32_t id = (uint32_t)table->functions.count;

	if (id >= EVENT_ID_MASK)
		return 0;
	vec_push(&table->functions, *function);
	table->has_numbers |= function->numbers != NULL;
	table->has_interpreted |= function->interpreted != NULL;
	resolve(table, function, id);
	return id;
}

static const char *keep_name(struct function_table *table, const char *name)
{
	vec_push(&table->kernel_names, xstrdup(name));
	return vec_last(&table->kernel_names);
}

uint32_t function_table_add_kernel(struct function_table *table, const char *symbol,
				   const char *module, uint32_t size)
{
	struct hooked_function function = { .symbol = keep_name(table, symbol), .size = size };

	function.library = keep_name(table, module);
	return function_table_add(table, &function);
}

void function_table_offer(struct function_table *table, const struct hooked_function *function)
{
	resolve(table, function, 0);
}

void function_table_replace_rules(struct function_table *table, struct filter_rules *rules)
{
	table->rules = rules;
	for (uint32_t id = 1; id < table->functions.count; id++)
		resolve(table, &table->functions.items[id], id);
}
