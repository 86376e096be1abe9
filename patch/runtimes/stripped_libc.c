#include "patch/runtimes/stripped_libc.h"

#include <elf.h>
#include <sched.h>

#include "patch/scan/instructions.h"
#include "utils/map.h"
#include "utils/sort.h"

#define LONGEST_WRAPPER 256 /* bytes before its system call */
#define LONGEST_PLAIN_WRAPPER 32
#define LONGEST_FUNCTION 4096
#define LEAST_UNWINDER_SIZE 256
#define LONGEST_UNWINDER (16 << 10)
#define LONGEST_GETTER 16

struct search {
	const struct elf_file *file;
	const struct arch_cpu *cpu;
	struct frames *frames;
	struct arch_decoder decoder;

	/* musl has no unwind tables, so the targets of calls count as starts too. */
	VEC(uint64_t) starts;
	struct map after_end;  /* code that nothing runs on into. It may be a function */
	struct map call_after; /* by an address that code takes: the target of the next call */
	VEC(struct symbol) found;
};

/* How a function begins. */
struct wrapper {
	struct arch_system_call call;
	uint64_t call_offset; /* 0 if it makes no system call */
	uint64_t size;
	bool calls_first, calls_pointer;
};

static void sweep_segment(struct search *search, const struct elf_segment *segment)
{
	struct instructions at =
		instructions_in(search->file, segment->address, segment->file_size);
	bool has_ended = false;
	uint64_t taken = 0;

	while (cursor_left(&at.rest)) {
		if (!instructions_next(&at)) {
			at.instruction = (struct arch_instruction){
				.size = search->cpu->hop_size ? 1 : search->cpu->jump_size
			};
			continue;
		}

		const struct arch_instruction *instruction = &at.instruction;

		if (instruction->traits & TRAIT_FILLER)
			continue;
		if (has_ended)
			map_insert(&search->after_end, at.address);
		has_ended = arch_flow_ends(instruction->flow);
		if (instruction->flow == FLOW_CALL)
			vec_push(&search->starts, instruction->target);
		if (instruction->flow == FLOW_CALL && taken)
			*map_insert(&search->call_after, taken) = instruction->target;
		if (instruction->flow != FLOW_NEXT)
			taken = 0;
		else if (instruction_reference(search->file, instruction) - segment->address <
			 segment->file_size)
			taken = instruction_reference(search->file, instruction);
	}
}

static void find_starts(struct search *search)
{
	const struct elf_facts *facts = elf_file_facts(search->file);
	size_t count, kept = 0;
	const struct frame_entry *entries = frames_all(search->frames, &count);
	struct frame_entry around;

	for (size_t i = 0; i < facts->segment_count; i++)
		if (facts->segments[i].flags & PF_X)
			sweep_segment(search, &facts->segments[i]);
	for (size_t i = 0; i < count; i++)
		vec_push(&search->starts, entries[i].start);
	sort_by_leading_key(search->starts.items, search->starts.count, sizeof(uint64_t));
	vec_for_each(start, &search->starts)
		if ((!kept || *start != search->starts.items[kept - 1]) &&
		    (!frames_find(search->frames, *start, &around) || around.start == *start))
			search->starts.items[kept++] = *start;
	search->starts.count = kept;
}

/* It reads as far as the function's own branches lead. Only a likely one is decoded in full. */
static struct wrapper read_wrapper(struct search *search, uint64_t start, bool decodes)
{
	struct wrapper wrapper = { .call.first_argument.kind = VALUE_IS_FIRST_ARGUMENT };
	uint64_t reach = start;

	instructions_for_each(at, search->file, start, LONGEST_FUNCTION) {
		const struct arch_instruction *instruction = &at.instruction;

		if (!wrapper.call_offset && wrapper.size > LONGEST_WRAPPER)
			break;
		wrapper.size += instruction->size;
		if (!wrapper.call_offset && decodes &&
		    search->cpu->follow_system_call(&search->decoder, at.rest.at, instruction->size,
						    &wrapper.call))
			wrapper.call_offset = wrapper.size;
		if (!wrapper.call_offset && arch_flow_is_call(instruction->flow)) {
			wrapper.calls_first = true;
			wrapper.call = (struct arch_system_call){};
		}
		wrapper.calls_pointer |=
			wrapper.call_offset && instruction->flow == FLOW_INDIRECT_CALL;
		if (instruction->flow == FLOW_BRANCH &&
		    instruction->target - start < LONGEST_FUNCTION)
			reach = MAX(reach, instruction->target);
		if (arch_flow_ends(instruction->flow) && at.address >= reach)
			break;
	}
	return wrapper;
}

static const char *name_of_fork(const struct wrapper *wrapper)
{
	const struct arch_value *flags = &wrapper->call.first_argument;

	if (wrapper->calls_pointer && !wrapper->calls_first && flags->kind == VALUE_IS_UNKNOWN)
		return "clone";
	if (flags->kind != VALUE_IS_CONSTANT)
		return NULL;
	return flags->constant & CLONE_VFORK ? "vfork"
	       : flags->constant & CLONE_VM  ? NULL
					     : "_Fork";
}

static const char *name_of(const struct arch_cpu *cpu, const struct wrapper *wrapper)
{
	const struct arch_system_call *call = &wrapper->call;
	uint64_t number = call->number.kind == VALUE_IS_CONSTANT ? call->number.constant : 0;
	bool passes_on = call->first_argument.kind == VALUE_IS_FIRST_ARGUMENT;
	bool is_plain = wrapper->call_offset <= LONGEST_PLAIN_WRAPPER && !wrapper->calls_first;

	if (!number)
		return call->number.kind == VALUE_IS_FIRST_ARGUMENT && wrapper->call_offset > 16 &&
				       !wrapper->calls_pointer
			       ? "syscall"
			       : NULL;
	if (number == cpu->system_calls.clone)
		return name_of_fork(wrapper);
	if (number == cpu->system_calls.execve)
		return is_plain && passes_on ? "execve" : NULL;
	if (number == cpu->system_calls.vfork)
		return is_plain ? "vfork" : NULL;
	if (number == cpu->system_calls.clone3)
		return wrapper->calls_pointer && !wrapper->calls_first ? "clone3" : NULL;
	if (number == cpu->system_calls.prctl)
		return passes_on ? "prctl" : NULL;
	return number == cpu->system_calls.fork ? "_Fork" : NULL;
}

/* Two functions of one name cannot be told apart, so neither is named. */
static void add_name(struct search *search, uint64_t address, const char *name)
{
	struct frame_entry entry;
	uint64_t size = frames_find(search->frames, address, &entry)
				? entry.end - address
				: read_wrapper(search, address, false).size;

	vec_for_each(other, &search->found)
		if (!strcmp(other->name, name) && other->address != address)
			other->size = size = 0;
	vec_push(&search->found, { address, size, name, .is_function = true, .is_exported = true });
}

static bool has_system_call(const struct search *search, uint64_t start, uint64_t end)
{
	struct cursor code = elf_file_bytes(search->file, start);

	return memmem(code.at, MIN(cursor_left(&code), MIN(end - start, LONGEST_WRAPPER)),
		      &search->cpu->system_call_code, search->cpu->system_call_size);
}

static const char *name_at(struct search *search, uint64_t start, uint64_t end)
{
	struct wrapper wrapper = {};

	if (has_system_call(search, start, end))
		wrapper = read_wrapper(search, start, true);
	return wrapper.call_offset ? name_of(search->cpu, &wrapper) : NULL;
}

/* execv() only jumps to execve(), and posix_spawn() takes its address. */
static void name_wrappers(struct search *search)
{
	struct frame_entry around;
	const char *name;

	vec_for_each(start, &search->starts)
		if ((name = name_at(search, *start,
				    start == &vec_last(&search->starts) ? UINT64_MAX : start[1])))
			add_name(search, *start, name);
	map_for_each(start, &search->after_end)
		if ((name = name_at(search, start->key, start->key + LONGEST_PLAIN_WRAPPER)) &&
		    !strcmp(name, "execve") && !frames_find(search->frames, start->key, &around))
			add_name(search, start->key, name);
}

static bool makes_calls(const struct search *search, uint64_t address)
{
	struct frame_entry entry;

	if (!frames_find(search->frames, address, &entry) || entry.start != address ||
	    instructions_slot_behind(search->file, address))
		return false;
	instructions_for_each(at, search->file, address, entry.end - address)
		if (at.instruction.flow == FLOW_CALL)
			return true;
	return false;
}

static bool uses_constant(const struct search *search, const struct frame_entry *entry,
			  uint64_t value)
{
	struct cursor code = elf_file_bytes(search->file, entry->start);

	return entry->end - entry->start >= LEAST_UNWINDER_SIZE &&
	       search->cpu->uses_constant(
		       code.at, MIN(cursor_left(&code), entry->end - entry->start), value);
}

/* libgcc asks for an FDE, after only memset(), and looks for a signal's frame if there is none. */
static bool name_fde_search(struct search *search, const struct frame_entry *entry)
{
	if (!uses_constant(search, entry, search->cpu->signal_return_code))
		return false;
	instructions_for_each(at, search->file, entry->start, entry->end - entry->start) {
		if (at.instruction.flow == FLOW_CALL &&
		    makes_calls(search, at.instruction.target)) {
			add_name(search, at.instruction.target, "_Unwind_Find_FDE");
			return true;
		}
	}
	return false;
}

/* How many of its calls lead to one of the functions. */
static size_t count_calls(const struct search *search, const struct frame_entry *entry,
			  const struct map *functions)
{
	size_t count = 0;

	instructions_for_each(at, search->file, entry->start, entry->end - entry->start)
		count += at.instruction.flow == FLOW_CALL &&
			 map_find(functions, at.instruction.target);
	return count;
}

static bool calls_pointer(const struct search *search, const struct frame_entry *entry)
{
	instructions_for_each(at, search->file, entry->start, entry->end - entry->start)
		if (at.instruction.flow == FLOW_INDIRECT_CALL)
			return true;
	return false;
}

/* Each loads one field of a structure, so their code differs in one byte. */
static bool are_getters(const struct search *search, const struct frame_entry *first,
			const struct frame_entry *second)
{
	struct cursor one = elf_file_bytes(search->file, first->start);
	struct cursor other = elf_file_bytes(search->file, second->start);
	uint64_t size = first->end - first->start, differences = 0;

	if (size > LONGEST_GETTER || size != second->end - second->start)
		return false;
	while (size--)
		differences += cursor_uint(&one, 1) != cursor_uint(&other, 1);
	return differences == 1;
}

/*
 * These follow libgcc's reader of frames in its object file. Only _Unwind_Backtrace() calls a
 * pointer, the reader, and just one of the reader's other callers. _Unwind_SetGR() lies between the
 * first two getters.
 */
static void name_backtrace(struct search *search, const struct frame_entry *reader,
			   const struct frame_entry *end)
{
	auto_cleanup(map_free) struct map readers = {}, callers = {};
	const struct frame_entry *getter = NULL;

	map_insert(&readers, reader->start);
	for (const struct frame_entry *entry = reader + 1;
	     entry < end && entry->start - reader->start < LONGEST_UNWINDER; entry++) {
		if (!getter && entry - reader > 2 && are_getters(search, entry - 2, entry))
			getter = entry;
		if (!count_calls(search, entry, &readers))
			continue;
		if (getter && count_calls(search, entry, &callers) == 1 &&
		    calls_pointer(search, entry)) {
			add_name(search, reader->start, "uw_frame_state_for");
			add_name(search, getter[-2].start, "_Unwind_GetCFA");
			add_name(search, getter->start, "_Unwind_GetIP");
			add_name(search, entry->start, "_Unwind_Backtrace");
			return;
		}
		map_insert(&callers, entry->start);
	}
}

/* Other unwinders pass dl_iterate_phdr() a function that looks for the tables' segment. */
static void name_unwinder(struct search *search)
{
	size_t count;
	const struct frame_entry *entries = frames_all(search->frames, &count);
	uint64_t lister = 0;

	for (const struct frame_entry *entry = entries; entry < entries + count; entry++) {
		const uint64_t *callee = map_find(&search->call_after, entry->start);

		if (name_fde_search(search, entry))
			return name_backtrace(search, entry, entries + count);
		if (callee && uses_constant(search, entry, PT_GNU_EH_FRAME))
			lister = *callee;
	}
	if (lister)
		add_name(search, lister, "dl_iterate_phdr");
}

static bool has_functions(const struct symbols *symbols)
{
	for (size_t i = 0; i < symbols->count; i++)
		if (symbols->items[i].is_function)
			return true;
	return false;
}

void stripped_libc_name_functions(const struct elf_file *file, struct frames *frames,
				  struct symbols *symbols)
{
	struct search search = { file, elf_file_facts(file)->cpu, .frames = frames };

	if (!search.cpu || !elf_file_is_static(file) || has_functions(symbols) ||
	    !search.cpu->open_decoder(&search.decoder))
		return;
	find_starts(&search);
	name_wrappers(&search);
	name_unwinder(&search);
	vec_for_each(symbol, &search.found)
		if (symbol->size)
			symbols_add(symbols, symbol, 1);
	search.cpu->close_decoder(&search.decoder);
	vec_free(&search.starts);
	vec_free(&search.found);
	map_free(&search.after_end);
	map_free(&search.call_after);
}
