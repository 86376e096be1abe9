#include "tests/unit/support/sketch.h"

#include <inttypes.h>
#include <setjmp.h>

#include <cmocka.h>

#include "cmds/options/command_line.h"
#include "cmds/options/filter_options.h"
#include "trace/value.h"

static uint32_t intern(char **names, size_t *count, const char *name, size_t length)
{
	for (size_t i = 0; i < *count; i++) {
		if (strlen(names[i]) == length && strncmp(names[i], name, length) == 0)
			return (uint32_t)i;
	}
	names[*count] = xstrndup(name, length);
	return (uint32_t)(*count)++;
}

static void parse_entry(struct sketch *sketch, const char *word, struct record *record)
{
	size_t length = strcspn(word, "=~(");
	struct bytes payload = {};

	vec_reserve(&sketch->functions, sketch->functions.count + 1);
	record->id = intern(sketch->functions.items, &sketch->functions.count, word, length);
	if (word[length] != '=')
		return;
	value_append(&payload,
		     &(struct value){ .type = VALUE_SIGNED,
				      .argument = 1,
				      .bits = (uint64_t)strtoll(word + length + 1, NULL, 0) });
	vec_push(&sketch->payloads, payload.items);
	record->payload = payload.items;
	record->payload_size = (uint32_t)payload.count;
}

void sketch_parse(struct sketch *sketch, const char *text)
{
	auto_free char *copy = xstrdup(text);
	auto_vec VEC(uint32_t) open = {};
	uint64_t time = 0;

	for (char *word = strtok(copy, " "); word; word = strtok(NULL, " ")) {
		struct record record = { .time = time, .depth = (uint32_t)open.count };

		record.cause = strchr(word, '~') ? FRAME_INHERITED : FRAME_NORMAL;
		if (word[0] == '+') {
			time += strtoull(word, NULL, 10);
			continue;
		}
		if (word[0] == '?') {
			record.kind = RECORD_LOST;
			record.id = (uint32_t)strtoul(word + 1, NULL, 10);
		} else if (word[0] == '!') {
			record.kind = RECORD_EVENT;
			vec_reserve(&sketch->events, sketch->events.count + 1);
			record.id = intern(sketch->events.items, &sketch->events.count, word + 1,
					   strlen(word + 1));
		} else if (strchr(word, ')') && open.count) {
			record.kind = RECORD_EXIT;
			record.id = open.items[--open.count];
			record.depth--;
		} else {
			parse_entry(sketch, word, &record);
			vec_push(&open, record.id);
		}
		vec_push(&sketch->records, record);
	}
}

void sketch_free(struct sketch *sketch)
{
	vec_for_each(name, &sketch->functions)
		free(*name);
	vec_for_each(name, &sketch->events)
		free(*name);
	vec_for_each(payload, &sketch->payloads)
		free(*payload);
	vec_free(&sketch->records);
	vec_free(&sketch->functions);
	vec_free(&sketch->events);
	vec_free(&sketch->payloads);
}

static struct filter_rules *rules_from_words(char **words, enum filter_stage stage)
{
	static const struct command command = { .options = filter_option_table };
	static const struct command *const no_commands[] = { NULL };
	const struct grammar grammar = { no_commands, &command, NULL };
	auto_cleanup(command_line_free) struct command_line line;
	struct filter_options options = {};
	struct filter_rules *rules = NULL;
	struct error *err = command_line_parse(&grammar, words, &line);

	err = err ?: command_line_apply(&line, filter_option_table, &options);
	err = err ?: filter_rules_new(&options, stage, &rules);
	if (err)
		fail_msg("%s", err->message);
	vec_free(&options.items);
	return rules;
}

struct filter_rules *sketch_rules(const struct sketch *sketch, const char *options,
				  enum filter_stage stage)
{
	auto_free char *copy = xstrdup(options);
	auto_vec struct words words = {};

	for (char *word = strtok(copy, " "); word; word = strtok(NULL, " "))
		vec_push(&words, word);
	vec_push(&words, NULL);

	struct filter_rules *rules = rules_from_words(words.items, stage);

	for (uint32_t id = 0; id < sketch->functions.count; id++) {
		const char *name = sketch->functions.items[id];
		auto_free char *source = xasprintf("src/%c.c", name[0]);
		struct function_facts facts = { name, "/bin/prog", source, 10 * strlen(name),
						.is_library_call = text_starts_with(name, "lib") };

		filter_rules_add_function(rules, id, &facts);
	}
	for (uint32_t id = 0; id < sketch->events.count; id++)
		filter_rules_add_event(rules, id, sketch->events.items[id]);
	return rules;
}

void sketch_print(void *context, const struct record *record)
{
	struct sketch_printer *printer = context;
	struct bytes *text = &printer->text;
	const char *mark = record->cause == FRAME_INHERITED ? "~" : "";

	printer->depth -= record->kind == RECORD_EXIT;
	assert_int_equal(record->depth, printer->depth);
	assert_true(record->time >= printer->time);
	printer->depth += record->kind == RECORD_ENTRY;
	printer->time = record->time;
	text_add(text, text->count ? " " : "");
	if (record->kind == RECORD_ENTRY) {
		text_add(text, printer->sketch->functions.items[record->id]);
		text_add(text, record->payload_size ? "=" : "");
		payload_format(text, record->payload, record->payload_size, ",");
		text_printf(text, "%s(", mark);
	} else if (record->kind == RECORD_EXIT) {
		text_printf(text, "%s)", mark);
	} else if (record->kind == RECORD_EVENT) {
		text_printf(text, "!%s", printer->sketch->events.items[record->id]);
	} else {
		text_printf(text, "?%u", record->id);
	}
	if (printer->shows_times)
		text_printf(text, "@%" PRIu64, record->time);
}

char *sketch_filter(const char *text, const char *options, enum filter_stage stage,
		    bool shows_times)
{
	auto_cleanup(sketch_free) struct sketch sketch = {};
	struct sketch_printer printer = { .sketch = &sketch, .shows_times = shows_times };

	sketch_parse(&sketch, text);

	struct filter_rules *rules = sketch_rules(&sketch, options, stage);
	struct filter_switches *switches = filter_switches_new(rules);
	struct filter *filter = filter_new(rules, switches, sketch_print, &printer);

	/* A payload is valid only while its record is fed. */
	vec_for_each(record, &sketch.records) {
		filter_take(filter, record, 1);
		if (record->payload_size)
			memset((void *)record->payload, 0, record->payload_size);
	}
	filter_flush(filter);
	filter_free(filter);
	filter_switches_free(switches);
	filter_rules_free(rules);
	return text_string(&printer.text);
}
