#include "views/text/causes/crash_text.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "analysis/causes/code_site.h"
#include "views/text/causes/process_text.h"

#define SIGNAL_FRAME_NAME "<signal handler called>"

struct crash_list {
	struct crash *items;
	size_t count, capacity;
};

/* One line of a stack: a function, or one that was inlined in it. */
struct stack_line {
	const struct crash_frame *frame;
	const struct code_place *place;
	const struct place_line *line; /* or NULL */
	const char *module;
	char *name;
	uint64_t number; /* of the frame */
	bool is_inlined;
};

struct stack_lines {
	struct stack_line *items;
	size_t count, capacity;
};

static const char *reason_of(const struct crash *crash)
{
	static const struct {
		int signal, code;
		const char *text;
	} reasons[] = {
		{ SIGSEGV, SEGV_MAPERR, "nothing is mapped at the address" },
		{ SIGSEGV, SEGV_ACCERR, "the memory does not allow this access" },
		{ SIGSEGV, SI_KERNEL, "a protection fault, as from a pointer that is no address" },
		{ SIGBUS, BUS_ADRALN, "the address is not aligned" },
		{ SIGBUS, BUS_ADRERR, "the address lies past the end of a mapped file" },
		{ SIGFPE, FPE_INTDIV, "an integer division by zero, or one that overflows" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (reasons[i].signal == crash->signal && reasons[i].code == crash->code)
			return reasons[i].text;
	return NULL;
}

static bool is_wanted(const struct recording *recording, const struct walk_options *options,
		      const struct crash *crash)
{
	bool has_thread = !options->wanted_tasks;

	for (uint32_t id = 0; !has_thread && id < recording->catalog.tasks.count; id++)
		has_thread = options->wanted_tasks[id] &&
			     recording_task(recording, id)->tid == crash->tid;
	return has_thread && crash->time >= options->from &&
	       (!options->until || crash->time <= options->until);
}

static bool is_crash_signal(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

/* A process that died of such a signal, and left no stack, is listed without frames. */
static void list_crashes(const struct recording *recording, const struct walk_options *options,
			 struct crash_list *out)
{
	auto_cleanup(map_free) struct map has_stack = {};

	vec_for_each(crash, &recording->catalog.crashes) {
		map_insert(&has_stack,
			   (uint64_t)process_at(&recording->catalog, crash->pid, crash->time));
		if (is_wanted(recording, options, crash))
			vec_push(out, *crash);
	}
	vec_for_each(process, &recording->catalog.processes) {
		const struct crash crash = { process->end_time, .pid = process->pid,
					     .tid = process->pid,
					     .signal = WTERMSIG(process->status) };

		if (process->status != NO_STATUS && is_crash_signal(crash.signal) &&
		    !map_find(&has_stack, (uint64_t)process) &&
		    is_wanted(recording, options, &crash))
			vec_push(out, crash);
	}
}

static void list_lines(const struct catalog *catalog, const struct crash *crash,
		       enum demangle_style style, struct stack_lines *out)
{
	uint64_t number = 0;

	vec_for_each(frame, &crash->frames) {
		const struct code_place *place = &catalog->places.items[frame->place];
		size_t count = frame->is_signal ? 0 : place->lines.count;

		for (size_t i = 0; i < MAX(count, 1); i++) {
			const struct place_line *line = count ? &place->lines.items[i] : NULL;

			vec_push(out,
				 { frame, place, line && *line->path ? line : NULL,
				   catalog->modules.items[place->module].path,
				   frame->is_signal ? xstrdup(SIGNAL_FRAME_NAME)
						    : code_place_name(catalog, place, line, style),
				   number, i + 1 < count });
		}
		number += 1 + frame->repeats + frame->omitted_after;
	}
}

static void free_lines(struct stack_lines *lines)
{
	vec_for_each(line, lines)
		free(line->name);
	vec_free(lines);
}

/* Where the program's own code was: beyond any handler, and beyond abort() and its like. */
static const struct stack_line *find_location(const struct stack_lines *lines)
{
	size_t first = 0;

	for (size_t i = 0; i < lines->count; i++)
		first = lines->items[i].frame->is_signal ? i + 1 : first;
	for (size_t i = first; i < lines->count; i++)
		if (lines->items[i].line &&
		    !code_is_of_system(lines->items[i].module, lines->items[i].line->path))
			return &lines->items[i];
	return first < lines->count ? &lines->items[first] : NULL;
}

static void add_function(struct bytes *text, const struct stack_line *line)
{
	text_add_escaped(text, line->name);
	if (line->line) {
		text_add(text, " at ");
		text_add_escaped(text, line->line->path);
		text_printf(text, ":%u", line->line->line);
	} else if (!line->frame->is_signal && *line->place->symbol) {
		text_printf(text, "+%#" PRIx64, line->place->address - line->place->start);
	}
}

static void add_stack(struct bytes *text, const struct stack_lines *lines)
{
	vec_for_each(line, lines) {
		text_printf(text, "#%-3" PRIu64 " ", line->number);
		add_function(text, line);
		if (line->is_inlined) {
			text_add(text, " (inlined)\n");
			continue;
		}
		text_add(text, " (");
		text_add_escaped(text, path_base(line->module));
		text_printf(text, "+%#" PRIx64 ")\n", line->place->address);
		if (line->frame->repeats)
			text_printf(text, "     the same frame %" PRIu64 " more times\n",
				    line->frame->repeats);
		if (line->frame->omitted_after)
			text_printf(text, "     %" PRIu64 " frames are left out\n",
				    line->frame->omitted_after);
	}
}

static void add_crash(struct bytes *text, const struct recording *recording,
		      const struct crash *crash, const struct stack_lines *lines)
{
	const struct recorded_process *process =
		process_at(&recording->catalog, crash->pid, crash->time);
	const struct stack_line *location = find_location(lines);
	size_t start = text->count + 1;

	text_printf(text, "\nprocess %u crashed with ", crash->pid);
	signal_name_text(text, crash->signal);

	size_t length = text->count - start;

	text_add_char(text, '\n');
	text_repeat(text, '=', length);
	if (process) {
		text_add(text, "\ncommand:       ");
		process_command_text(text, &recording->catalog, process);
	}
	if (!lines->count)
		return text_add(
			text, "\nits native stack is not known: `man calltrail-replay` says why\n");
	text_printf(text, "\nthread:        %u\nsignal:        %s", crash->tid,
		    strsignal(crash->signal));
	if (reason_of(crash))
		text_printf(text, ": %s", reason_of(crash));
	else if (crash->code <= 0 && crash->sender == crash->pid)
		text_add(text, ", sent by the process itself");
	else if (crash->code <= 0)
		text_printf(text, ", sent by process %u", crash->sender);
	if (crash->has_address)
		text_printf(text, "\nfault address: 0x%" PRIx64, crash->address);
	if (location) {
		text_add(text, "\nin:            ");
		add_function(text, location);
	}
	text_add(text, "\n\n");
	add_stack(text, lines);
}

size_t crashes_text(struct bytes *text, const struct recording *recording,
		    const struct walk_options *options, enum demangle_style style)
{
	auto_vec struct crash_list crashes = {};

	list_crashes(recording, options, &crashes);
	vec_for_each(crash, &crashes) {
		auto_cleanup(free_lines) struct stack_lines lines = {};

		list_lines(&recording->catalog, crash, style, &lines);
		add_crash(text, recording, crash, &lines);
	}
	return crashes.count;
}

static void add_json_line(struct bytes *text, const struct stack_line *line)
{
	text_printf(text, "{\"frame\": %" PRIu64 ", \"name\": ", line->number);
	text_add_json(text, line->name);
	text_add(text, ", \"module\": ");
	text_add_json(text, line->module);
	text_printf(text, ", \"address\": \"0x%" PRIx64 "\"", line->place->address);
	if (line->line) {
		text_add(text, ", \"file\": ");
		text_add_json(text, line->line->path);
		text_printf(text, ", \"line\": %u", line->line->line);
	}
	if (line->is_inlined)
		text_add(text, ", \"inlined\": true");
	else if (line->frame->repeats || line->frame->omitted_after)
		text_printf(text, ", \"repeats\": %" PRIu64 ", \"omitted_after\": %" PRIu64,
			    line->frame->repeats, line->frame->omitted_after);
	text_add_char(text, '}');
}

static void add_json_crash(struct bytes *text, const struct crash *crash,
			   const struct stack_lines *lines)
{
	const struct stack_line *location = find_location(lines);

	text_printf(text, "\n{\"pid\": %u, \"signal\": %d, \"signal_name\": \"", crash->pid,
		    crash->signal);
	signal_name_text(text, crash->signal);
	text_add_char(text, '"');
	if (lines->count)
		text_printf(text, ", \"tid\": %u, \"code\": %d", crash->tid, crash->code);
	if (lines->count && crash->code <= 0)
		text_printf(text, ", \"sender\": %u", crash->sender);
	if (crash->has_address)
		text_printf(text, ", \"fault_address\": \"0x%" PRIx64 "\"", crash->address);
	if (location) {
		text_add(text, ",\n \"location\": ");
		add_json_line(text, location);
	}
	text_add(text, ",\n \"stack\": [");
	vec_for_each(line, lines) {
		text_add(text, line == lines->items ? "\n  " : ",\n  ");
		add_json_line(text, line);
	}
	text_add(text, "]}");
}

void crashes_json(struct bytes *text, const struct recording *recording,
		  const struct walk_options *options, enum demangle_style style)
{
	auto_vec struct crash_list crashes = {};

	list_crashes(recording, options, &crashes);
	text_add(text, "{\"crashes\": [");
	vec_for_each(crash, &crashes) {
		auto_cleanup(free_lines) struct stack_lines lines = {};

		list_lines(&recording->catalog, crash, style, &lines);
		text_add(text, crash == crashes.items ? "" : ",");
		add_json_crash(text, crash, &lines);
	}
	text_add(text, "]}\n");
}
