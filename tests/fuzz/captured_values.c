/*
 * The input is what a program wrote for its arguments, results and counters: for each call, a byte
 * that picks the function, a size and that many bytes. The types are those of the ELF seed.
 */
#include "binary/elf/symbols.h"
#include "cmds/options/capture_options.h"
#include "cmds/options/command_line.h"
#include "fuzz.h"
#include "recorder/values/arguments.h"
#include "trace/value.h"

static struct elf_file *file;
static struct arguments *arguments;
static VEC(const struct capture_plan *) plans;

static void add_plan(const char *name, uint64_t address, bool is_library_call)
{
	const struct traced_function function = {
		file, address, name, name, NULL, "seed.so", .is_library_call = is_library_call
	};
	const struct capture_plan *plan = arguments_plan(arguments, &function);

	if (plan)
		vec_push(&plans, plan);
}

static void make_plans(void)
{
	static const char *const calls[] = { "given", "counted", "open", "puts", "mmap", "stat" };
	static struct capture_config options = { .wants_stacks = true };
	static struct symbols symbols;
	static struct words words;
	static struct items triggers;

	if (elf_file_open("seed.so", &file) ||
	    words_split("-a -W cpu -W var:dealt -R given@retval/f80 "
			"-A given@arg1/s,arg2/S,arg3/p,arg4/e:suit,arg5/t16:card,fparg1,arg6/c",
			&words) ||
	    command_line_read_options(&words, argument_option_table, &options) ||
	    items_parse("counted@read=proc/statm,read=page-fault,read=pmu-cycle,callsite",
			(struct pattern_style){}, ACTION_ANY, &triggers) ||
	    arguments_new(&options, (struct pattern_style){}, &triggers, NULL, &arguments))
		abort();
	symbols_load(file, NULL, &symbols);
	for (size_t i = 0; i < symbols.count; i++)
		if (!strcmp(symbols.items[i].name, "deal"))
			add_plan("deal", symbols.items[i].address, false);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		add_plan(calls[i], 0, true);
}

static struct elf_file *find_module(void *context, uint64_t address, uint64_t *bias)
{
	(void)context;
	*bias = 0;
	return address < 0x10000 ? file : NULL;
}

/* Whatever the bytes were, a payload must be well formed. */
static void take_event(void *context, const char *name, const void *payload, size_t size)
{
	struct cursor values = cursor_over(payload, size);
	auto_vec struct bytes text = {};
	struct value value;

	(void)context, (void)name;
	while (cursor_left(&values)) {
		if (!value_next(&values, &value))
			abort();
		value_format(&text, &value);
	}
}

static void take_call(void *context, const void *payload, size_t size)
{
	++*(int *)context;
	take_event(NULL, NULL, payload, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct capture_history *history = NULL;

	if (!arguments)
		make_plans();
	for (struct cursor input = cursor_over(data, size); cursor_left(&input);) {
		uint64_t choice = cursor_uint(&input, 1), wanted = cursor_uint(&input, 1);
		size_t length = MIN(wanted, cursor_left(&input));
		auto_free void *copy = memcpy(xmalloc(length), cursor_take(&input, length), length);
		const struct capture_sample sample = { plans.items[choice % 16 % plans.count],
						       choice & 16, choice / 32, copy, length };
		int calls = 0;

		arguments_decode(
			arguments, &history, &sample,
			&(struct capture_sink){ &calls, find_module, take_event, take_call });
		if (calls != 1)
			abort();
	}
	capture_history_free(history);
	return 0;
}
