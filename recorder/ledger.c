#include "recorder/ledger.h"

#include "binary/dwarf/source_lines.h"
#include "patch/selection.h"
#include "utils/log.h"
#include "utils/text.h"
#include "wire/event.h"

#define MOST_GAP_NOTICES 8
#define MOST_GAPS 1000
#define MOST_ALIASES 256

/* In `sources`, for a module that has been looked at in vain. */
static char no_lines;
#define NO_LINES ((struct source_lines *)&no_lines)

void ledger_start(struct ledger *ledger)
{
	vec_resize(&ledger->functions, 1);
	vec_push(&ledger->stored_ids, NOT_STORED);
	if (ledger->relay)
		ledger->stored_count = relay_start(ledger->relay);
}

void ledger_fact(struct ledger *ledger, const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *value = xvasprintf(format, args);

	va_end(args);
	store_writer_entry(ledger->store, STORE_INFO, FIELD_TEXT(key), FIELD_TEXT(value));
}

void ledger_gap(struct ledger *ledger, uint64_t count, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *text = xvasprintf(format, args);

	va_end(args);
	if (ledger->gaps_told.count >= MOST_GAPS ||
	    (*map_insert(&ledger->gaps_told, hash_bytes(text, strlen(text))))++)
		return;
	store_writer_entry(ledger->store, STORE_GAP, FIELD_NUMBER(count), FIELD_TEXT(text));
	if (ledger->gaps_told.count <= MOST_GAP_NOTICES)
		vec_push(&ledger->notices, take_pointer(text));
}

static uint64_t hash_text(uint64_t before, const char *text)
{
	const uint64_t both[] = { before, hash_bytes(text, strlen(text)) };

	return hash_bytes(both, sizeof(both));
}

static uint32_t store_module(struct ledger *ledger, const char *path, const struct elf_file *file)
{
	const char *build_id = file ? elf_file_facts(file)->build_id : "";
	uint64_t *id = map_insert(&ledger->module_ids, hash_text(hash_text(0, path), build_id));

	if (!*id) {
		*id = ledger->module_ids.count;
		store_writer_entry(ledger->store, STORE_MODULE, FIELD_NUMBER(*id - 1),
				   FIELD_TEXT(path), FIELD_TEXT(build_id));
	}
	return (uint32_t)*id - 1;
}

void ledger_add_module(struct ledger *ledger, struct module_file *module)
{
	module->stored_id = store_module(ledger, module->path, module->file);
}

uint32_t ledger_add_function(struct ledger *ledger, const struct hooked_function *function)
{
	if (ledger->functions.count >= EVENT_ID_MASK)
		return 0;
	vec_push(&ledger->functions, *function);
	vec_push(&ledger->stored_ids, NOT_STORED);
	if (function->capture && capture_plan_numbers(function->capture)) {
		vec_resize(&ledger->numbers, ledger->functions.count);
		vec_last(&ledger->numbers) = capture_plan_numbers(function->capture);
	}
	return (uint32_t)ledger->functions.count - 1;
}

static char *label_of(const struct ledger *ledger, const struct hooked_function *function)
{
	return function_label(function->module, function->symbol, function->address, ledger->style);
}

void ledger_leave_out(struct ledger *ledger, const struct hooked_function *function,
		      const char *reason)
{
	store_writer_entry(ledger->store, STORE_LEFT_OUT, FIELD_NUMBER(function->module->stored_id),
			   FIELD_NUMBER(function->address), FIELD_TEXT(function->symbol),
			   FIELD_TEXT(reason));
	/* A library call is among the selected only when it fails, so that the counts add up. */
	ledger->selected_count += function->library != NULL;
	if (!ledger->left_out_count++) {
		auto_free char *name = label_of(ledger, function);

		ledger->first_left_out = xasprintf("%s: %s", name, reason);
	}
}

/* The path lives until the next call. */
static const char *find_source(struct ledger *ledger, const struct hooked_function *function,
			       unsigned *line)
{
	struct module_file *module = function->module;
	const char *path;

	if (function->library)
		return NULL;
	vec_resize(&ledger->sources, MAX(ledger->sources.count, module->number + 1));

	struct source_lines **lines = &ledger->sources.items[module->number];

	if (!*lines)
		*lines = source_lines_open(module->file, module->symbol_directory) ?: NO_LINES;
	if (*lines == NO_LINES || !source_lines_find(*lines, function->address, &path, line))
		return NULL;
	return path;
}

static void list_other_symbols(const struct hooked_function *function, struct symbol_names *out)
{
	auto_vec struct symbol_names all = {};

	if (!function->library && function->module->has_symbols)
		module_file_names_at(function->module, function->address, &all);
	vec_for_each(symbol, &all)
		if (strcmp(*symbol, function->symbol) != 0 && out->count < MOST_ALIASES)
			vec_push(out, *symbol);
}

void ledger_list_aliases(const struct ledger *ledger, const struct hooked_function *function,
			 struct words *out)
{
	auto_vec struct symbol_names symbols = {};

	list_other_symbols(function, &symbols);
	vec_for_each(symbol, &symbols)
		vec_push(out, function_label(function->module, *symbol, 0, ledger->style));
}

static struct function_facts facts_of(struct ledger *ledger, const struct hooked_function *function,
				      const char *name, struct words *aliases)
{
	unsigned line;

	ledger_list_aliases(ledger, function, aliases);
	return (struct function_facts){
		.name = name,
		.aliases = aliases->items,
		.alias_count = aliases->count,
		.module_path = function->module->path,
		.source_file = filter_rules_need_source(ledger->rules)
				       ? find_source(ledger, function, &line)
				       : NULL,
		.size = function->size,
		.is_library_call = function->library,
	};
}

void ledger_offer_to_filters(struct ledger *ledger, const struct hooked_function *function)
{
	if (!filter_rules_items(ledger->rules)->count && !filter_rules_need_source(ledger->rules))
		return;

	auto_free char *name = label_of(ledger, function);
	auto_cleanup(words_free) struct words aliases = {};
	struct function_facts facts = facts_of(ledger, function, name, &aliases);

	filter_rules_resolve(ledger->rules, &facts);
}

static void tell_rules(struct ledger *ledger, const struct hooked_function *function,
		       uint32_t stored)
{
	auto_free char *name = label_of(ledger, function);
	auto_cleanup(words_free) struct words aliases = {};
	struct function_facts facts = facts_of(ledger, function, name, &aliases);

	filter_rules_add_function(ledger->rules, stored, &facts);
}

void ledger_adopt_rules(struct ledger *ledger, struct filter_rules *rules)
{
	ledger->rules = rules;
	ledger->filters = true;
	ledger->has_snapshot_triggers = filter_rules_table(rules)->flags & ACTION_SNAPSHOT;
	for (uint32_t id = 1; id < ledger->functions.count; id++) {
		if (ledger->stored_ids.items[id] == NOT_STORED)
			ledger_offer_to_filters(ledger, &ledger->functions.items[id]);
		else
			tell_rules(ledger, &ledger->functions.items[id],
				   ledger->stored_ids.items[id]);
	}
	for (uint32_t id = 0; id < ledger->event_names.count; id++)
		filter_rules_add_event(rules, id, ledger->event_names.items[id]);
}

static void store_aliases(struct ledger *ledger, const struct hooked_function *function,
			  uint32_t stored)
{
	auto_vec struct symbol_names symbols = {};

	list_other_symbols(function, &symbols);
	vec_for_each(symbol, &symbols)
		store_writer_entry(ledger->store, STORE_ALIAS, FIELD_NUMBER(stored),
				   FIELD_TEXT(*symbol));
}

uint32_t ledger_store_function(struct ledger *ledger, uint32_t id)
{
	const struct hooked_function *function = &ledger->functions.items[id];
	uint32_t stored = ledger->stored_ids.items[id] = ledger->stored_count++;

	store_writer_entry(ledger->store, STORE_FUNCTION, FIELD_NUMBER(stored),
			   FIELD_NUMBER(function->module->stored_id),
			   FIELD_NUMBER(function->address), FIELD_NUMBER(function->size),
			   FIELD_NUMBER(function->library ? STORE_FUNCTION_LIBRARY_CALL : 0),
			   FIELD_TEXT(function->symbol), FIELD_TEXT(function->library));
	store_aliases(ledger, function, stored);
	if (ledger->filters)
		tell_rules(ledger, function, stored);
	if (ledger->scripting.script) {
		auto_free char *name = label_of(ledger, function);

		scripting_add_function(&ledger->scripting, stored, name, function->module,
				       function->address);
	}
	if (!function->capture && !function->is_indispensable &&
	    !filter_rule_of(filter_rules_table(ledger->rules), stored)->flags)
		cull_consider(&ledger->cull, stored, id);
	return stored;
}

uint32_t ledger_named_function(struct ledger *ledger, const struct named_code *code)
{
	uint64_t key = hash_text(hash_text(code->start ^ (uint64_t)code->file, code->symbol),
				 code->module);
	uint64_t *id = map_insert(&ledger->named_ids, key);

	if (*id)
		return (uint32_t)*id - 1;

	uint32_t module =
		store_module(ledger, code->module, code->file ? code_file_elf(code->file) : NULL);
	uint32_t stored = ledger->stored_count++;

	*id = stored + 1;
	store_writer_entry(ledger->store, STORE_FUNCTION, FIELD_NUMBER(stored),
			   FIELD_NUMBER(module), FIELD_NUMBER(code->start),
			   FIELD_NUMBER(code->size), FIELD_NUMBER(0), FIELD_TEXT(code->symbol),
			   FIELD_TEXT(""));
	if (ledger->filters && module_is_kernel(code->module))
		filter_rules_add_function(
			ledger->rules, stored,
			&(struct function_facts){ code->symbol, code->module, .size = code->size });
	return stored;
}

uint32_t ledger_event_type(struct ledger *ledger, const char *name)
{
	uint32_t id = 0;

	while (id < ledger->event_names.count && strcmp(ledger->event_names.items[id], name) != 0)
		id++;
	if (id == ledger->event_names.count) {
		vec_push(&ledger->event_names, xstrdup(name));
		store_writer_entry(ledger->store, STORE_EVENT_TYPE, FIELD_NUMBER(id),
				   FIELD_TEXT(name));
		filter_rules_add_event(ledger->rules, id, name);
	}
	return id;
}

static void store_sources(struct ledger *ledger)
{
	const struct module_file *checked = NULL;
	bool is_readable = false;

	for (uint32_t id = 1; id < ledger->functions.count; id++) {
		const struct hooked_function *function = &ledger->functions.items[id];
		unsigned line;

		if (ledger->stored_ids.items[id] == NOT_STORED)
			continue;
		if (function->module != checked)
			is_readable = module_file_is_unchanged(checked = function->module);

		const char *path = is_readable ? find_source(ledger, function, &line) : NULL;

		if (path)
			store_writer_entry(ledger->store, STORE_SOURCE,
					   FIELD_NUMBER(ledger->stored_ids.items[id]),
					   FIELD_NUMBER(line), FIELD_TEXT(path));
		log_progress("reading source lines", id, ledger->functions.count);
	}
	log_progress_end();
}

void ledger_finish(struct ledger *ledger)
{
	if (!ledger->relay)
		store_sources(ledger);
	if (ledger->cull.culled_count)
		ledger_gap(ledger, ledger->cull.culled_count,
			   "--cull stopped tracing %zu hot and tiny functions: their counts and "
			   "times are partial%s",
			   ledger->cull.culled_count,
			   ledger->cull.has_samples
				   ? ", but report estimates their total times from samples"
				   : "");
	ledger_fact(ledger, "selected_functions", "%zu", ledger->selected_count);
	ledger_fact(ledger, "patched_functions", "%zu",
		    ledger->selected_count - MIN(ledger->left_out_count, ledger->selected_count));
	if (ledger->left_out_count == 1)
		log_notice("1 function is not traced: %s", ledger->first_left_out);
	else if (ledger->left_out_count)
		log_notice("%zu of %zu selected functions are not traced, such as %s; `calltrail "
			   "info` and `calltrail patches` list them",
			   ledger->left_out_count, ledger->selected_count, ledger->first_left_out);
	vec_for_each(notice, &ledger->notices)
		log_notice("%s", *notice);
	if (ledger->gaps_told.count > MOST_GAP_NOTICES)
		log_notice("`calltrail info` lists %zu more things that the trace lacks",
			   ledger->gaps_told.count - MOST_GAP_NOTICES);
}

void ledger_free(struct ledger *ledger)
{
	vec_for_each(lines, &ledger->sources)
		if (*lines && *lines != NO_LINES)
			source_lines_close(*lines);
	vec_for_each(name, &ledger->event_names)
		free(*name);
	vec_for_each(notice, &ledger->notices)
		free(*notice);
	vec_free(&ledger->cull.tallies);
	vec_free(&ledger->sources);
	vec_free(&ledger->event_names);
	vec_free(&ledger->notices);
	vec_free(&ledger->functions);
	vec_free(&ledger->stored_ids);
	vec_free(&ledger->numbers);
	map_free(&ledger->gaps_told);
	map_free(&ledger->module_ids);
	map_free(&ledger->named_ids);
	free(ledger->first_left_out);
}
