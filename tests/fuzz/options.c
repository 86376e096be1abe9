/*
 * The input is a file of options. What it selects is applied to a few calls, and whatever the
 * filter leaves of them must be strictly nested and in time order.
 */
#include "cmds/options/command_line.h"
#include "cmds/options/view_options.h"
#include "fuzz.h"
#include "trace/value.h"

#define LARGEST_INPUT 512

static const struct function_facts functions[] = {
	{ "main", "/bin/prog", "src/main.c", 200, .is_library_call = false },
	{ "ns::parse", "/bin/prog", "src/parse/parse.cpp", 40, .is_library_call = false },
	{ "operator new", "/lib/libstdc++.so.6", NULL, 0, .is_library_call = true },
};

static void check_record(void *context, const struct record *record)
{
	struct record *last = context;

	last->depth -= record->kind == RECORD_EXIT;
	if (record->depth != last->depth || record->time < last->time)
		abort();
	last->depth += record->kind == RECORD_ENTRY;
	last->time = record->time;
}

/* A digit enters that function and a dot returns. Each takes a little longer than the last. */
static void feed_calls(struct filter *filter, const char *calls)
{
	auto_vec struct bytes payload = {};
	uint32_t stack[8], depth = 0;

	value_append(&payload, &(struct value){ VALUE_SIGNED, .argument = 1, .bits = 7 });
	for (uint64_t i = 0; calls[i]; i++) {
		struct record record = { .time = 100 * i * i, .kind = RECORD_EXIT };

		if (calls[i] == '.') {
			record.id = stack[--depth];
		} else {
			record.kind = RECORD_ENTRY;
			record.id = stack[depth++] = (uint32_t)(calls[i] - '0');
			record.payload = payload.items;
			record.payload_size = (uint32_t)payload.count;
		}
		filter_take(filter, &record, 1);
	}
	filter_flush(filter);
}

static void apply(const struct filter_options *options, enum filter_stage stage)
{
	struct filter_rules *rules;
	struct error *err = filter_rules_new(options, stage, &rules);

	if (err) {
		error_free(err);
		return;
	}
	for (uint32_t id = 0; id < ARRAY_SIZE(functions); id++) {
		auto_vec struct arg_specs specs = {};

		filter_rules_add_function(rules, id, &functions[id]);
		items_merge_specs(filter_rules_items(rules), functions[id].name,
				  functions[id].module_path, false, false, &specs);
	}
	free(filter_rules_take_unmatched(rules));

	struct record last = {};
	struct filter_switches *switches = filter_switches_new(rules);
	struct filter *filter = filter_new(rules, switches, check_record, &last);

	feed_calls(filter, "012.12...2.11.2");
	filter_free(filter);
	filter_switches_free(switches);
	filter_rules_free(rules);
}

static void parse(struct words *words)
{
	struct view_options options = {};
	struct error *err = command_line_read_options(words, view_option_table, &options);

	if (!err) {
		apply(&options.filter, FILTER_RECORDING);
		apply(&options.filter, FILTER_ANALYSIS);
	}
	error_free(err);
	vec_free(&options.filter.items);
	vec_free(&options.tids);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = file_in_memory(data, size);
	auto_free char *path = path_of_descriptor(fd);
	auto_cleanup(words_free) struct words words = {};

	if (size > LARGEST_INPUT)
		return 0;

	struct error *err = option_file_read(path, &words);

	if (!err)
		parse(&words);
	error_free(err);
	return 0;
}
