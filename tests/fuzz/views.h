/* views: puts a recording that may be nonsense through every command that reads one. */
#pragma once

#include "cmds/options/command_line.h"
#include "fuzz.h"

/* `text` must last. `directory` is -d, or NULL. */
static inline void run_view(const char *directory, const char *text)
{
	static const struct command *const commands[] = {
		&replay_command, &report_command,    &graph_command, &info_command, &dump_command,
		&tui_command,    &symbolize_command, &why_command,   NULL
	};
	static const struct option_spec no_options[] = { {} };
	static const struct grammar grammar = { commands, &replay_command, no_options };
	/* Arguments are parsed once, for what hangs on them is never freed. */
	static VEC(struct parsed {
		const char *text;
		struct command_line line;
		struct words words;
		void *args;
	}) all;
	size_t number = 0;

	while (number < all.count && all.items[number].text != text)
		number++;
	if (number == all.count) {
		struct parsed parsed = { .text = text };

		if (words_split(text, &parsed.words))
			abort();
		vec_push(&parsed.words, NULL);
		if (command_line_parse(&grammar, parsed.words.items, &parsed.line))
			abort();
		parsed.args = xcalloc(1, parsed.line.command->args_size);
		if (command_line_apply(&parsed.line, parsed.line.command->options, parsed.args))
			abort();
		vec_push(&all, parsed);
	}

	const struct command_line *line = &all.items[number].line;
	struct invocation invocation = { directory ?: "", directory != NULL,
					 .words = line->operands.items,
					 .word_count = line->operands.count };

	error_free(line->command->run(all.items[number].args, &invocation));
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* For an input whose last byte picks the view. Among thousands, that one would seldom change. */
static inline size_t mutate_with_view(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	size = LLVMFuzzerMutate(data, size, room);
	if (size && seed % 4 == 0)
		data[size - 1] = (uint8_t)(seed >> 8);
	return size;
}

/* `choice` picks one of the views. */
static inline void view_somehow(const char *directory, uint8_t choice)
{
	static const char *const views[] = {
		"replay -f all --srcline --libname --event-full",
		"replay -t 1us -T main@backtrace --column-view",
		"replay --flat -r 1us~1ms",
		"replay --trace=off -T nest@trace_on -T leaf@trace_off",
		"replay -N play@if:arg1>0 --no-libcall",
		"report -f all",
		"report --task",
		"report --histogram main -D 3 -r 2us~",
		"graph -f all",
		"graph --format=json -D 2 nest",
		"graph --task",
		"info",
		"info --format=json",
		"info --task",
		"dump",
		"dump --format=chrome --srcline",
		"dump --format=perfetto --srcline",
		"dump --format=pprof",
		"dump --format=callgrind",
		"dump --format=csv -C leaf",
		"dump --format=html",
		"dump --format=flame-graph",
		"dump --format=graphviz",
		"dump --format=mermaid",
		"dump --format=uftrace -o exported",
		"dump --format=pprof --samples",
		"dump --format=perfetto --kernel-full --event-full -t 1us",
		"replay --format=html --no-merge --task-newline --kernel-full",
		"replay --kernel-only -f none --demangle=full",
		"replay -F nest -H leaf -Z 2 -L main.c -T play@depth=1,time=2us,color=red",
		"report --samples",
		"report --compensate -f p50,p99,on-cpu,off-cpu -s p90 --format=json --srcline",
		"report --diff same --diff-policy full,percent",
		"report --diff same --format=csv -D 2",
		"report --histogram leaf --format=json",
		"graph --samples",
		"report --by line",
		"report --by module -s call",
		"report --diff same --fail-above 0 --format=json",
		"graph --diff same -f all",
		"graph --diff same --format=json nest",
		"dump --diff same --format=html --samples",
		"dump --diff same --format=flame-graph",
		"graph leaf --srcline --no-sched",
		"info --symbols",
		"info --task --format=json",
		"why",
		"why nest --format=json",
		"report --locks",
		"report --wakeups",
		"report --crash",
		"symbolize 0 1010 401010 555555555100",
	};
	const char *view = views[choice % ARRAY_SIZE(views)];

	enter_scratch();
	if (strstr(view, "same") && (unlink("same"), symlink(directory, "same")))
		abort();
	run_view(directory, view);
	if (strstr(view, "exported"))
		remove_tree("exported");
}
