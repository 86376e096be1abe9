#include "recorder/values/arguments_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "binary/elf/linkage.h"
#include "binary/process/unwind.h"
#include "trace/event.h"
#include "trace/value.h"
#include "utils/log.h"
#include "utils/mistake.h"
#include "utils/text.h"

#define MOST_VARIABLES ARRAY_SIZE(((struct event_positions *)0)->variables)
#define VARIABLE_PREFIX "var:"

enum {
	WORD = 8,
	STACK_SIZE = 16 << 10,
};

static const struct {
	enum read_source flag;
	const char *read, *diff, *fields[3];
} sources[CAPTURE_SOURCE_COUNT] = {
	{ READ_STATM, "read:proc/statm", "diff:proc/statm", { "vmsize", "vmrss", "shared" } },
	{ READ_PAGE_FAULT, "read:page-fault", "diff:page-fault", { "major", "minor" } },
	{ READ_PMU_CYCLE, "read:pmu-cycle", "diff:pmu-cycle", { "cycles", "instructions" } },
	{ READ_PMU_CACHE, "read:pmu-cache", "diff:pmu-cache", { "refers", "misses" } },
	{ READ_PMU_BRANCH, "read:pmu-branch", "diff:pmu-branch", { "branch", "misses" } },
};

struct capture_history {
	bool has_cpu;
	uint64_t cpu;
	bool has_variable[MOST_VARIABLES];
	uint64_t variables[MOST_VARIABLES];
	/* What open calls read, by their frame. One that never returns is replaced by the next
	 * there. */
	struct map readings;
	struct bytes fields;
};

struct error *watches_add(struct watches *watches, const char *text)
{
	if (!strcasecmp(text, "cpu")) {
		watches->of_cpu = true;
		return NULL;
	}
	if (!text_starts_with(text, VARIABLE_PREFIX))
		return error_at(text, text, "expected cpu or var:NAME");

	const char *name = text + strlen(VARIABLE_PREFIX);

	if (!*name)
		return error_at(text, name, "expected the name of a global variable");
	vec_for_each(variable, &watches->variables)
		if (!strcmp(variable->name, name))
			return NULL;
	if (watches->variables.count == MOST_VARIABLES)
		return error_new("at most %zu variables can be watched", MOST_VARIABLES);
	vec_push(&watches->variables, (struct watched_variable){ .name = name });
	return NULL;
}

void watches_report_unmatched(struct watches *watches)
{
	vec_for_each(variable, &watches->variables) {
		if (!variable->was_found)
			log_notice("-W var:%s names no global variable of a traced module",
				   variable->name);
		else if (!variable->size || variable->size > WORD)
			log_notice("-W var:%s is not watched: it has %zu bytes, and 1 to %d can be",
				   variable->name, (size_t)variable->size, WORD);
	}
}

void watches_free(struct watches *watches)
{
	vec_for_each(variable, &watches->variables) {
		map_free(&variable->places);
		map_free(&variable->slots);
	}
	vec_free(&watches->variables);
}

static const struct symbol *find_variable(struct known_modules *modules, struct elf_file *file,
					  const char *name)
{
	const struct symbols *symbols = known_symbols(modules, file);
	const struct symbol *found = NULL;

	for (const struct symbol *symbol = symbols->items; symbol < symbols->items + symbols->count;
	     symbol++) {
		auto_free char *shown =
			symbol->is_function ? NULL : demangle(symbol->name, modules->style);

		if (!symbol->is_function &&
		    (!found || (symbol->is_exported && !found->is_exported)) &&
		    (!strcmp(symbol->name, name) || (shown && !strcmp(shown, name))))
			found = symbol;
	}
	return found;
}

/* A library reaches even its own variable through the GOT, since the program may hold the copy. */
static void locate_variable(struct watched_variable *variable, struct known_modules *modules,
			    struct elf_file *file)
{
	const struct symbol *symbol = find_variable(modules, file, variable->name);
	uint64_t slot = linkage_variable_slot(file, symbol ? symbol->name : variable->name);

	if (symbol && !variable->was_found) {
		struct cursor bytes = elf_file_bytes(file, symbol->address);

		variable->was_found = true;
		variable->size = symbol->size;
		variable->initial = cursor_uint(&bytes, MIN(symbol->size, WORD));
		variable->is_set_by_loader = linkage_relocates(file, symbol->address);
	}
	*map_insert(&variable->places, (uintptr_t)file) = slot || !symbol ? slot : symbol->address;
	if (slot)
		map_insert(&variable->slots, (uintptr_t)file);
}

static uint16_t compile_variable(struct watched_variable *variable, struct known_modules *modules,
				 struct elf_file *file, struct capture_program *program)
{
	if (!map_find(&variable->places, (uintptr_t)file))
		locate_variable(variable, modules, file);

	uint64_t address = *map_find(&variable->places, (uintptr_t)file);

	if (!address || !variable->size || variable->size > WORD)
		return NOWHERE;
	return capture_program_add_variable(
		program, address, map_find(&variable->slots, (uintptr_t)file), variable->size);
}

void events_compile(const struct event_wishes *wishes, struct known_modules *modules,
		    struct elf_file *file, struct capture_program *program,
		    struct event_positions *out)
{
	struct watches *watches = wishes->watches;

	out->stack = NOWHERE;
	if (wishes->wants_stack) {
		out->stack = capture_program_add_stack(program, STACK_SIZE);
		out->stack_return_address = capture_program_add_return_address(program);
	}
	out->cpu = watches->of_cpu ? capture_program_add_cpu(program) : NOWHERE;
	out->return_address =
		wishes->wants_call_site ? capture_program_add_return_address(program) : NOWHERE;
	for (size_t i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		out->counters[i] = wishes->reads & sources[i].flag
					   ? capture_program_add_counters(program, i)
					   : NOWHERE;
	for (size_t i = 0; i < watches->variables.count; i++)
		out->variables[i] =
			compile_variable(&watches->variables.items[i], modules, file, program);
}

void events_check_counters(uint32_t reads)
{
	struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					  .size = sizeof(cycles),
					  .config = PERF_COUNT_HW_CPU_CYCLES,
					  .exclude_kernel = 1,
					  .exclude_hv = 1 };

	if (!(reads & (READ_PMU_CYCLE | READ_PMU_CACHE | READ_PMU_BRANCH)))
		return;

	auto_close int fd =
		(int)syscall(SYS_perf_event_open, &cycles, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		log_notice(
			"read=pmu-... will show ?: %s",
			errno == EACCES || errno == EPERM
				? "the kernel refuses its counters (see kernel.perf_event_paranoid)"
				: "this machine has no hardware counters");
}

static void deliver_fields(const struct captured_events *source, struct capture_history *history,
			   const char *name)
{
	const struct capture_sink *sink = source->output->sink;

	sink->event(sink->context, name, history->fields.items, history->fields.count);
	history->fields.count = 0;
}

static void deliver_value(const struct captured_events *source, struct capture_history *history,
			  const char *name, const struct value *value)
{
	value_append(&history->fields, value);
	deliver_fields(source, history, name);
}

/* False if it is not captured, or could not be read. */
static bool read_checked(const struct captured_events *source, uint16_t at, size_t size,
			 uint64_t *out)
{
	if (at == NOWHERE || !capture_output_number(source->output, at + size, 1))
		return false;
	*out = capture_output_number(source->output, at, size);
	return true;
}

static void deliver_cpu(const struct captured_events *source, struct capture_history *history)
{
	if (source->positions->cpu == NOWHERE)
		return;

	uint64_t cpu =
		capture_output_number(source->output, source->positions->cpu, sizeof(int32_t));

	if (!history->has_cpu || cpu != history->cpu)
		deliver_value(source, history, "watch:cpu",
			      &(struct value){ VALUE_SIGNED, sizeof(int32_t), .bits = cpu,
					       .name = "cpu" });
	history->has_cpu = true;
	history->cpu = cpu;
}

static void deliver_variables(const struct captured_events *source, struct capture_history *history)
{
	for (size_t i = 0; i < source->watches->variables.count; i++) {
		const struct watched_variable *variable = &source->watches->variables.items[i];
		uint64_t now, before = history->has_variable[i] ? history->variables[i]
								: variable->initial;

		if (!read_checked(source, source->positions->variables[i], variable->size, &now))
			continue;
		if (now != before && (history->has_variable[i] || !variable->is_set_by_loader))
			deliver_value(source, history, "watch:var",
				      &(struct value){ VALUE_BARE_HEX, (uint8_t)variable->size,
						       .bits = now, .name = variable->name });
		history->has_variable[i] = true;
		history->variables[i] = now;
	}
}

static void deliver_call_site(const struct captured_events *source, struct capture_history *history)
{
	const struct capture_sink *sink = source->output->sink;
	struct value value = { .type = VALUE_POINTER };
	uint64_t bias = 0;

	/* From a register it has no status, and a failed read of the stack leaves 0. */
	if (source->positions->return_address != NOWHERE)
		value.bits = capture_output_number(source->output,
						   source->positions->return_address, WORD);
	if (!value.bits)
		return;

	struct elf_file *file = sink->find_module(sink->context, value.bits - 1, &bias);

	if (file)
		value.label = known_call_site(source->output->modules, file, value.bits - bias);
	deliver_value(source, history, EVENT_NAME_CALLSITE, &value);
}

/* As the caller's own frame has them, within its call. */
static void deliver_stack(const struct captured_events *source, struct capture_history *history)
{
	static const uint8_t columns[ARCH_SAMPLED_COUNT] = ARCH_SAMPLED_COLUMNS;
	const struct capture_output *output = source->output;
	uint64_t registers[ARCH_SAMPLED_COUNT];
	struct capture_text text;

	if (source->positions->stack == NOWHERE)
		return;
	memcpy(registers, output->bytes + source->positions->stack, sizeof(registers));
	memcpy(&text, output->bytes + source->positions->stack + sizeof(registers), sizeof(text));
	if (text.size < WORD || (size_t)text.start + text.size > output->size)
		return;
	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++) {
		if (columns[i] == ARCH_STACK_REGISTER)
			registers[i] += ARCH_CALL_PUSHES;
		if (columns[i] == ARCH_PC_COLUMN)
			registers[i] =
				capture_output_number(
					output, source->positions->stack_return_address, WORD) -
				1;
	}
	value_append(&history->fields, &(struct value){ VALUE_RAW_STRUCT, .data = registers,
							.data_size = sizeof(registers) });
	deliver_value(source, history, EVENT_NAME_STACK,
		      &(struct value){ VALUE_RAW_STRUCT,
				       .data = output->bytes + text.start + ARCH_CALL_PUSHES,
				       .data_size = text.size - (size_t)ARCH_CALL_PUSHES });
}

/* The number itself at an entry, and at a return how much it has grown. */
static struct value read_counter(const struct captured_events *source,
				 struct capture_history *history, enum capture_source which,
				 size_t field)
{
	const struct capture_sample *sample = source->sample;
	uint16_t at = source->positions->counters[which];
	uint64_t identity[] = { sample->frame, (uintptr_t)sample->plan, which, field };
	uint64_t key = hash_bytes(identity, sizeof(identity));
	uint64_t now = capture_output_number(source->output, at + field * WORD, WORD);
	const uint64_t *before = map_find(&history->readings, key);
	struct value value = { .name = sources[which].fields[field] };

	if (which == CAPTURE_STATM) {
		now *= (uint64_t)sysconf(_SC_PAGESIZE) / 1024;
		value.label = "KB";
	}
	if (!capture_output_number(source->output, at + sizeof(struct capture_counters), 1)) {
		value.type = VALUE_UNKNOWN;
	} else if (!sample->is_return) {
		value.type = VALUE_DECIMAL;
		value.bits = *map_insert(&history->readings, key) = now;
		return value;
	} else if (before) {
		value.type = VALUE_DIFFERENCE;
		value.bits = now - *before;
	}
	map_remove(&history->readings, key);
	return value;
}

static void deliver_counters(const struct captured_events *source, struct capture_history *history)
{
	for (size_t which = 0; which < CAPTURE_SOURCE_COUNT; which++) {
		if (source->positions->counters[which] == NOWHERE)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(sources->fields) && sources[which].fields[i];
		     i++) {
			struct value value = read_counter(source, history, which, i);

			value_append(&history->fields, &value);
		}
		deliver_fields(source, history,
			       source->sample->is_return ? sources[which].diff
							 : sources[which].read);
	}
}

void events_deliver(const struct captured_events *source, struct capture_history **history,
		    const struct bytes *payload)
{
	const struct capture_sink *sink = source->output->sink;
	bool is_return = source->sample->is_return;

	/* Before a thread's first entry there is no call for an event to belong to. */
	bool is_first = !*history && !is_return;

	if (!*history)
		*history = xcalloc(1, sizeof(**history));
	if (!is_first) {
		deliver_cpu(source, *history);
		deliver_variables(source, *history);
	}
	deliver_call_site(source, *history);
	if (is_return)
		deliver_counters(source, *history);
	sink->call(sink->context, payload->items, payload->count);
	deliver_stack(source, *history);
	if (!is_return)
		deliver_counters(source, *history);
	if (is_first) {
		deliver_cpu(source, *history);
		deliver_variables(source, *history);
	}
}

void capture_history_free(struct capture_history *history)
{
	if (!history)
		return;
	map_free(&history->readings);
	vec_free(&history->fields);
	free(history);
}
