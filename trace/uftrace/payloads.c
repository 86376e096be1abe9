#include "trace/uftrace/payloads.h"

#include <inttypes.h>

#include "trace/value.h"
#include "utils/text.h"

/* One item that we cannot read must not spoil the others. */
static void add_items(struct items *items, const char *text, enum pattern_syntax syntax)
{
	auto_free char *copy = xstrdup(text ?: "");

	for (char *rest = copy, *item; (item = strsep(&rest, ";"));)
		error_free(items_parse(
			item, (struct pattern_style){ .syntax = syntax, .ignores_aliases = true },
			ACTION_ANY, items));
}

static void read_specs(struct payloads *payloads)
{
	const struct catalog *catalog = &payloads->spaces->recording->catalog;
	const char *type = catalog_fact(catalog, "pattern_type") ?: "";
	enum pattern_syntax syntax = strcmp(type, "glob") == 0 ? PATTERN_GLOB : PATTERN_REGEX;

	payloads->has_read_specs = true;
	add_items(&payloads->given[0], catalog_fact(catalog, "argspec"), syntax);
	add_items(&payloads->given[1], catalog_fact(catalog, "retspec"), syntax);
	add_items(&payloads->automatic[0], payloads->info->automatic_arguments, PATTERN_REGEX);
	add_items(&payloads->automatic[1], payloads->info->automatic_results, PATTERN_REGEX);
	enums_add(&payloads->enums, payloads->info->automatic_enums ?: "");
	vec_for_each(tables, &payloads->spaces->by_module) {
		for (size_t i = 0; *tables && i < (*tables)->enums.count; i++)
			enums_add(&payloads->enums, (*tables)->enums.items[i]);
	}
}

static void add_specs_from_tables(struct payloads *payloads, const struct address_place *place,
				  bool is_result, struct arg_specs *specs)
{
	const struct table_details *details =
		place->symbol ? tables_details(place->tables, place->symbol) : NULL;
	const char *text = !details ? NULL : is_result ? details->result : details->arguments;
	auto_free char *item = text ? xasprintf("any%s", text) : NULL;
	size_t first = payloads->from_tables.count;

	add_items(&payloads->from_tables, item, PATTERN_REGEX);
	if (payloads->from_tables.count > first)
		items_merge_specs(&(struct items){ payloads->from_tables.items + first, 1, 1 },
				  "any", "", false, is_result, specs);
}

static const struct arg_specs *specs_of(struct payloads *payloads, uint32_t id, bool is_result)
{
	if (id >= payloads->by_function[is_result].count)
		vec_resize(&payloads->by_function[is_result], id + 1);

	struct function_specs *found = &payloads->by_function[is_result].items[id];

	if (found->is_known)
		return &found->specs;
	if (!payloads->has_read_specs)
		read_specs(payloads);

	const struct recording *recording = payloads->spaces->recording;
	const struct function *function = recording_function(recording, id);
	const char *path = recording_module_of(recording, function)->path;
	auto_free char *demangled = demangle(function->symbol, DEMANGLE_SIMPLE);
	const char *name = demangled ?: function->symbol;

	found->is_known = true;
	items_merge_specs(&payloads->given[is_result], name, path, function->is_library_call,
			  is_result, &found->specs);
	if (!found->specs.count)
		add_specs_from_tables(payloads, &payloads->spaces->by_function.items[id], is_result,
				      &found->specs);
	if (!found->specs.count)
		items_merge_specs(&payloads->automatic[is_result], name, path,
				  function->is_library_call, is_result, &found->specs);
	return &found->specs;
}

static struct address_place locate(const struct payloads *payloads, uint64_t address)
{
	return spaces_locate(payloads->spaces, payloads->session, payloads->time, address);
}

/* Valid until the next label is made. */
static const char *label_symbol(struct payloads *payloads, const struct table_symbol *symbol)
{
	if (!symbol)
		return NULL;

	auto_free char *name = demangle(symbol->name, payloads->spaces->options->demangle);

	payloads->label.count = 0;
	text_add(&payloads->label, name ?: symbol->name);
	return text_string(&payloads->label);
}

static void read_value(struct payloads *payloads, const struct arg_spec *spec, struct cursor *bytes)
{
	struct value value = {
		.type = value_type_of_format(spec->format),
		.argument = spec->source == ARG_INTEGER ? (uint8_t)spec->number : 0,
		.type_name = spec->type_name,
	};
	const uint8_t *start = bytes->at;

	if (value.type == VALUE_STRING || value.type == VALUE_STD_STRING) {
		value.data_size = cursor_uint(bytes, sizeof(uint16_t));
		value.data = cursor_take(bytes, value.data_size);
	} else if (value.type == VALUE_FLOAT || value.type == VALUE_RAW_STRUCT) {
		value.data_size = spec->size;
		value.data = cursor_take(bytes, value.data_size);
	} else {
		value.size = (uint8_t)MIN(spec->size, sizeof(uint64_t));
		value.bits = cursor_uint(bytes, value.size);
	}
	cursor_take(bytes, -(size_t)(bytes->at - start) % sizeof(uint32_t));
	if (bytes->failed)
		return;
	payloads->label.count = 0;
	if (value.type == VALUE_POINTER && value.bits)
		value.label = label_symbol(payloads, locate(payloads, value.bits).symbol);
	if (value.type == VALUE_ENUM && spec->type_name &&
	    enums_name_value(&payloads->enums, spec->type_name, value.bits, &payloads->label))
		value.label = text_string(&payloads->label);
	value_append(&payloads->values, &value);
}

bool payloads_read_call(struct payloads *payloads, uint32_t function, bool is_result,
			struct cursor *bytes)
{
	const struct arg_specs *specs = specs_of(payloads, function, is_result);
	const uint8_t *start = bytes->at;

	payloads->values.count = 0;
	vec_for_each(spec, specs)
		read_value(payloads, spec, bytes);
	cursor_take(bytes, -(size_t)(bytes->at - start) % sizeof(uint64_t));
	return specs->count && !bytes->failed;
}

static void read_counter(struct payloads *payloads, uint64_t event, struct cursor *data)
{
	const struct uftrace_counter *counter = uftrace_counter_of(event);
	enum value_type type = event == counter->read_id ? VALUE_DECIMAL : VALUE_DIFFERENCE;

	for (size_t i = 0; i < ARRAY_SIZE(counter->fields) && counter->fields[i]; i++)
		value_append(&payloads->values,
			     &(struct value){ .type = type,
					      .bits = cursor_uint(data, sizeof(uint64_t)),
					      .name = counter->fields[i],
					      .label = counter->unit });
}

static void read_variable(struct payloads *payloads, struct cursor *data)
{
	uint64_t address = cursor_uint(data, sizeof(uint64_t));
	auto_free char *unnamed = xasprintf("%#" PRIx64, address);
	struct value value = {
		.type = VALUE_BARE_HEX,
		.name = label_symbol(payloads, locate(payloads, address).symbol) ?: unnamed,
		.size = (uint8_t)MIN(cursor_left(data), sizeof(uint64_t)),
	};

	value.bits = cursor_uint(data, value.size);
	value_append(&payloads->values, &value);
}

static void read_callsite(struct payloads *payloads, struct cursor *data)
{
	struct value value = { .type = VALUE_POINTER, .bits = cursor_uint(data, sizeof(uint64_t)) };
	struct address_place place = locate(payloads, value.bits);
	auto_free char *label = NULL;
	const char *file;
	unsigned line;

	if (place.tables && tables_find_line(place.tables, place.offset - 1, true, &file, &line))
		label = xasprintf("%s:%u", path_base(file), line);
	else if (place.symbol)
		label = xasprintf("%s+%#" PRIx64, label_symbol(payloads, place.symbol),
				  place.offset - place.symbol->offset);
	value.label = label;
	value_append(&payloads->values, &value);
}

bool payloads_read_event(struct payloads *payloads, uint64_t event, struct cursor *bytes)
{
	uint64_t size = cursor_uint(bytes, sizeof(uint16_t));
	struct cursor data = cursor_slice(bytes, size);

	cursor_take(bytes, -(size + sizeof(uint16_t)) % sizeof(uint64_t));
	payloads->values.count = 0;
	if (uftrace_counter_of(event))
		read_counter(payloads, event, &data);
	else if (event == UFTRACE_WATCH_VARIABLE)
		read_variable(payloads, &data);
	else if (event == UFTRACE_CALLSITE)
		read_callsite(payloads, &data);
	else if (event == UFTRACE_WATCH_CPU)
		value_append(&payloads->values,
			     &(struct value){ .type = VALUE_SIGNED,
					      .size = sizeof(int32_t),
					      .bits = cursor_uint(&data, sizeof(int32_t)),
					      .name = "cpu" });
	return !bytes->failed;
}

void payloads_free(struct payloads *payloads)
{
	for (size_t i = 0; i < 2; i++) {
		items_free(&payloads->given[i]);
		items_free(&payloads->automatic[i]);
		vec_for_each(function, &payloads->by_function[i])
			vec_free(&function->specs);
		vec_free(&payloads->by_function[i]);
	}
	items_free(&payloads->from_tables);
	enums_free(&payloads->enums);
	vec_free(&payloads->label);
	vec_free(&payloads->values);
}
