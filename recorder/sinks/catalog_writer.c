#include "recorder/sinks/catalog_writer.h"

#include "utils/log.h"

void catalog_writer_start(struct catalog_writer *catalog, struct function_table *table)
{
	*catalog =
		(struct catalog_writer){ .table = table, .numbering = PTHREAD_MUTEX_INITIALIZER };
}

void catalog_writer_free(struct catalog_writer *catalog)
{
	words_free(&catalog->event_names);
	vec_free(&catalog->stored_ids);
	vec_free(&catalog->fields);
	map_free(&catalog->module_ids);
	map_free(&catalog->named_ids);
	map_free(&catalog->kernel_ids);
}

void catalog_add_entry(struct catalog_writer *catalog, enum store_entry_type type,
		       const struct store_field *fields, size_t count)
{
	struct cursor encoded = store_fields_encode(fields, count, &catalog->fields);

	vec_for_each(sink, &catalog->sinks)
		(*sink)->operations->add_entry(*sink, type, encoded);
}

void catalog_add_fact(struct catalog_writer *catalog, const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *value = xvasprintf(format, args);

	va_end(args);
	catalog_entry(catalog, STORE_INFO, FIELD_TEXT(key), FIELD_TEXT(value));
}

static uint64_t hash_text(uint64_t before, const char *text)
{
	const uint64_t both[] = { before, hash_bytes(text, strlen(text)) };

	return hash_bytes(both, sizeof(both));
}

static uint32_t store_module(struct catalog_writer *catalog, const char *path,
			     const struct elf_file *file)
{
	const char *build_id = file ? elf_file_facts(file)->build_id : "";
	uint64_t *id = map_insert(&catalog->module_ids, hash_text(hash_text(0, path), build_id));

	if (!*id) {
		*id = catalog->module_ids.count;
		catalog_entry(catalog, STORE_MODULE, FIELD_NUMBER(*id - 1), FIELD_TEXT(path),
			      FIELD_TEXT(build_id));
	}
	return (uint32_t)*id - 1;
}

uint32_t catalog_module_id(struct catalog_writer *catalog, const struct module_file *module)
{
	return store_module(catalog, module->path, module->file);
}

uint32_t catalog_code_module_id(struct catalog_writer *catalog, const struct named_code *code)
{
	return store_module(catalog, code->module, code->file ? code_file_elf(code->file) : NULL);
}

uint32_t catalog_event_id(struct catalog_writer *catalog, const char *name)
{
	struct words *names = &catalog->event_names;
	uint32_t id = 0;

	while (id < names->count && strcmp(names->items[id], name) != 0)
		id++;
	if (id == names->count) {
		vec_push(names, xstrdup(name));
		catalog_entry(catalog, STORE_EVENT_TYPE, FIELD_NUMBER(id), FIELD_TEXT(name));
		filter_rules_add_event(catalog->table->rules, id, name);
	}
	return id;
}

uint32_t catalog_sampled_id(struct catalog_writer *catalog, const struct named_code *code)
{
	uint64_t key = hash_text(hash_text(code->start ^ (uint64_t)code->file, code->symbol),
				 code->module);
	uint64_t *id = map_insert(&catalog->named_ids, key);

	if (!*id) {
		uint32_t module = catalog_code_module_id(catalog, code);

		*id = ++catalog->function_count;
		catalog_entry(catalog, STORE_FUNCTION, FIELD_NUMBER(*id - 1), FIELD_NUMBER(module),
			      FIELD_NUMBER(code->start), FIELD_NUMBER(code->size), FIELD_NUMBER(0),
			      FIELD_TEXT(code->symbol), FIELD_TEXT(""));
	}
	return (uint32_t)*id - 1;
}

uint32_t catalog_add_unnamed(struct catalog_writer *catalog)
{
	uint32_t module = store_module(catalog, MODULE_UNKNOWN, NULL);

	catalog_entry(catalog, STORE_FUNCTION, FIELD_NUMBER(catalog->function_count),
		      FIELD_NUMBER(module), FIELD_NUMBER(0), FIELD_NUMBER(0), FIELD_NUMBER(0),
		      FIELD_TEXT(MODULE_UNKNOWN), FIELD_TEXT(""));
	return catalog->function_count++;
}

void catalog_name_late(struct catalog_writer *catalog, uint32_t stored,
		       const struct named_code *code)
{
	uint32_t module = store_module(catalog, code->module, NULL);

	catalog_entry(catalog, STORE_LATE_NAME, FIELD_NUMBER(stored), FIELD_NUMBER(module),
		      FIELD_NUMBER(code->start), FIELD_NUMBER(code->size),
		      FIELD_TEXT(code->symbol));
}

uint32_t catalog_kernel_function(struct catalog_writer *catalog, const struct named_code *code)
{
	uint32_t stored = catalog_sampled_id(catalog, code);
	uint64_t *id = map_insert(&catalog->kernel_ids, stored);

	if (!*id) {
		*id = function_table_add_kernel(catalog->table, code->symbol, code->module,
						(uint32_t)MIN(code->size, UINT32_MAX));
		catalog_follow_table(catalog);
		catalog->stored_ids.items[*id] = stored;
	}
	return (uint32_t)*id;
}

void catalog_follow_table(struct catalog_writer *catalog)
{
	while (catalog->stored_ids.count < catalog->table->functions.count)
		vec_push(&catalog->stored_ids, NOT_STORED);
}

static uint32_t add_function(struct catalog_writer *catalog, const struct hooked_function *function)
{
	const struct interpreted_function *interpreted = function->interpreted;
	uint32_t module = interpreted ? store_module(catalog, interpreted->path, NULL)
				      : catalog_module_id(catalog, function->module);
	uint32_t stored = catalog->function_count++;
	auto_vec struct symbol_names aliases = {};

	catalog_entry(catalog, STORE_FUNCTION, FIELD_NUMBER(stored), FIELD_NUMBER(module),
		      FIELD_NUMBER(function->address), FIELD_NUMBER(function->size),
		      FIELD_NUMBER((function->library ? STORE_FUNCTION_LIBRARY_CALL : 0) |
				   (function->is_of_runtime ? STORE_FUNCTION_OF_RUNTIME : 0)),
		      FIELD_TEXT(function->symbol), FIELD_TEXT(function->library));
	if (interpreted && interpreted->line)
		catalog_entry(catalog, STORE_SOURCE, FIELD_NUMBER(stored),
			      FIELD_NUMBER(interpreted->line), FIELD_TEXT(interpreted->path));
	hooked_function_other_symbols(function, &aliases);
	vec_for_each(symbol, &aliases)
		catalog_entry(catalog, STORE_ALIAS, FIELD_NUMBER(stored), FIELD_TEXT(*symbol));
	return stored;
}

uint32_t catalog_store_function(struct catalog_writer *catalog, uint32_t id)
{
	pthread_mutex_lock(&catalog->numbering);
	catalog_follow_table(catalog);

	uint32_t stored = catalog->stored_ids.items[id];

	if (stored == NOT_STORED) {
		stored = add_function(catalog, &catalog->table->functions.items[id]);

		/* Pairs with catalog_known_id(): whoever sees the id knows that sinks have it. */
		__atomic_store_n(&catalog->stored_ids.items[id], stored, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&catalog->numbering);
	return stored;
}

void catalog_mark_untimed(struct catalog_writer *catalog, uint32_t id, uint64_t time,
			  enum store_culling how)
{
	uint32_t stored = catalog_function_id(catalog, id);

	catalog_entry(catalog, STORE_CULLED, FIELD_NUMBER(stored), FIELD_NUMBER(time),
		      FIELD_NUMBER(how));
}

void catalog_add_sources(struct catalog_writer *catalog)
{
	const struct module_file *checked = NULL;
	bool is_readable = false;

	for (uint32_t id = 1; id < catalog->stored_ids.count; id++) {
		const struct hooked_function *function = &catalog->table->functions.items[id];
		uint32_t stored = catalog->stored_ids.items[id];
		unsigned line;

		if (stored == NOT_STORED || !function->module || function->interpreted)
			continue;
		if (function->module != checked)
			is_readable = module_file_is_unchanged(checked = function->module);

		const char *path =
			is_readable ? function_table_find_source(catalog->table, function, &line)
				    : NULL;

		if (path)
			catalog_entry(catalog, STORE_SOURCE, FIELD_NUMBER(stored),
				      FIELD_NUMBER(line), FIELD_TEXT(path));
		log_progress("reading source lines", id, catalog->stored_ids.count);
	}
	log_progress_end();
}
