#include "patch/runtimes/linked_libc.h"

#include "binary/elf/linkage.h"
#include "patch/scan/instructions.h"
#include "utils/sort.h"
#include "utils/text.h"

#define OWNER_STEP 8

/* All the symbols of one address. */
struct linked_function {
	uint64_t address;
	const struct symbol *best;
	const uint8_t *frame; /* its place in .eh_frame, or NULL */
	bool has_library_name, is_reached, is_library;
};

struct division {
	const struct elf_file *file;
	struct survey *survey;
	VEC(struct linked_function) functions;
	struct map resolvers; /* by GOT slot */
	struct map owners;    /* by the function's address, or its slot's */
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_cxx_library_name(const char *name)
{
	static const char *const prefixes[] = {
		"_ZNSt",           "_ZNKSt",           "_ZSt",   "_ZNS", "_ZNKS", "_ZN9__gnu_cxx",
		"_ZN10__cxxabiv1", "_ZNK10__cxxabiv1", "_Znw",   "_Zna", "_Zdl",  "_Zda",
		"_ZGTt",           "__cxa_",           "__gxx_", NULL,
	};

	return starts_with_any(name, prefixes);
}

/* A weak C++ function is a template's instance, which any object may hold. */
static bool has_library_name(const struct symbol *symbol)
{
	static const char *const others[] = { "_Z", "_R", "__r", "_GLOBAL__", NULL };

	if (is_cxx_library_name(symbol->name))
		return symbol->is_exported && !symbol->is_weak;
	return *symbol->name == '_' && symbol->is_exported &&
	       !starts_with_any(symbol->name, others);
}

/* As a dynamic program would name it: strchr and not index. */
static bool is_better_name(const struct symbol *symbol, const struct symbol *best)
{
	return best->is_weak && !symbol->is_weak && symbol->is_exported &&
	       strspn(symbol->name, "_") == strspn(best->name, "_");
}

static void list_functions(struct division *division, struct frames *frames,
			   const struct symbols *symbols)
{
	struct frame_entry entry;

	for (const struct symbol *symbol = symbols->items; symbol < symbols->items + symbols->count;
	     symbol++) {
		if (!symbol->is_function)
			continue;
		if (!division->functions.count ||
		    vec_last(&division->functions).address != symbol->address)
			vec_push(&division->functions,
				 { symbol->address, symbol,
				   .frame = frames_find(frames, symbol->address, &entry)
						    ? entry.program.at
						    : NULL });

		struct linked_function *function = &vec_last(&division->functions);

		function->has_library_name |= has_library_name(symbol);
		if (is_better_name(symbol, function->best))
			function->best = symbol;
	}
}

static struct linked_function *function_at(const struct division *division, uint64_t address)
{
	size_t count = sort_count_up_to(division->functions.items, division->functions.count,
					sizeof(struct linked_function), address);
	struct linked_function *found = count ? &division->functions.items[count - 1] : NULL;

	return found && found->address == address ? found : NULL;
}

/* Libraries name no function of the program's, but for a few that it has replaced. */
static void mark_reached(struct division *division, const struct linked_function *own,
			 const struct linked_function *surely_library)
{
	auto_vec VEC(struct linked_function *) work = {};

	vec_for_each(function, &division->functions) {
		function->is_reached = function >= surely_library ||
				       (function >= own && function->has_library_name &&
					is_cxx_library_name(function->best->name));
		if (function->is_reached)
			vec_push(&work, function);
	}
	while (work.count) {
		const struct linked_function *from = work.items[--work.count];

		instructions_for_each(at, division->file, from->address, from->best->size) {
			uint64_t address = instruction_reference(division->file, &at.instruction);
			struct linked_function *to = address && address < surely_library->address
							     ? function_at(division, address)
							     : NULL;

			if (to && !to->is_reached && strcmp(to->best->name, "main") != 0) {
				to->is_reached = true;
				vec_push(&work, to);
			}
		}
	}
}

/* musl has no unwind tables. */
static int evidence_of(const struct linked_function *function, bool program_has_frames)
{
	if (function->best->is_weak && is_cxx_library_name(function->best->name))
		return 0;
	return function->is_reached || function->has_library_name ||
			       (program_has_frames && !function->frame)
		       ? 1
		       : -1;
}

/* The split that leaves the most evidence for a library above it. */
static struct linked_function *find_boundary(const struct linked_function *own,
					     struct linked_function *surely_library,
					     bool program_has_frames)
{
	struct linked_function *boundary = surely_library;
	long sum = 0, best = 0;

	for (struct linked_function *function = surely_library; function-- > own;) {
		sum += evidence_of(function, program_has_frames);
		if (sum > best) {
			best = sum;
			boundary = function;
		}
	}
	return boundary;
}

/*
 * GNU ld gathers every object's cold and start-up code before all else. .eh_frame keeps the order
 * of the objects, which tells whose that is.
 */
static void mark_gathered(struct division *division, const struct linked_function *own,
			  const struct linked_function *boundary)
{
	uintptr_t last_own = 0, first_library = UINTPTR_MAX;

	vec_for_each(function, &division->functions) {
		if (function->frame && function >= boundary)
			first_library = MIN(first_library, (uintptr_t)function->frame);
		else if (function->frame &&
			 (function >= own || !strcmp(function->best->name, "main")))
			last_own = MAX(last_own, (uintptr_t)function->frame);
	}
	vec_for_each(function, &division->functions)
		function->is_library =
			function >= boundary ||
			(function < own &&
			 (function->is_reached || !strcmp(function->best->name, "exit") ||
			  (last_own < first_library &&
			   (uintptr_t)function->frame > first_library)));
}

/* The program's own ordinary code follows that of the start-up files. */
static struct linked_function *find_own(const struct division *division,
					const struct symbols *symbols,
					struct linked_function *surely_library)
{
	const struct symbol *last = symbols_find_function(symbols, "frame_dummy");
	struct linked_function *function =
		function_at(division, last ? last->address : elf_file_facts(division->file)->entry);

	return function && function < surely_library ? function + 1 : division->functions.items;
}

/* The owner of the edit for this instruction, or 0 if it is no call of a library. */
static uint64_t owner_of(struct division *division, const struct arch_instruction *call)
{
	const struct elf_facts *facts = elf_file_facts(division->file);
	const struct elf_segment *last = &facts->segments[facts->segment_count - 1];
	bool is_direct = arch_flow_is_direct(call->flow);
	const struct linked_function *callee =
		is_direct ? function_at(division, call->target) : NULL;
	uint64_t slot = callee      ? 0
			: is_direct ? instructions_slot_behind(division->file, call->target)
				    : call->target;
	const uint64_t *resolver = slot ? map_find(&division->resolvers, slot) : NULL;

	callee = resolver ? function_at(division, *resolver) : callee;
	if (!callee || !callee->is_library)
		return 0;

	uint64_t *owner = map_insert(&division->owners, slot ?: callee->address);
	struct survey *survey = division->survey;

	if (!*owner) {
		*owner = slot
				 ?: align_up(last->address + last->memory_size, OWNER_STEP) +
					    survey->linked_calls.count * OWNER_STEP;
		vec_push(&survey->linked_calls,
			 { *owner, slot ? 0 : callee->address, callee->best->name,
			   is_cxx_library_name(callee->best->name) ? "libstdc++" : "libc" });
	}
	return *owner;
}

static bool can_edit(const struct division *division, const struct linked_function *function)
{
	const struct survey_function *surveyed = survey_find(division->survey, function->address);

	if (!surveyed)
		return strstr(function->best->name, ".cold");
	return surveyed->obstacle != OBSTACLE_HOLDS_DATA && surveyed->obstacle != OBSTACLE_FOREIGN;
}

static void find_calls(struct division *division, const struct linked_function *caller)
{
	instructions_for_each(at, division->file, caller->address, caller->best->size) {
		const struct arch_instruction *call = &at.instruction;
		bool leaves = call->flow != FLOW_NEXT && call->target &&
			      call->target - caller->address >= caller->best->size &&
			      !(call->traits & TRAIT_SHORT_REACH);
		uint64_t owner = leaves ? owner_of(division, call) : 0;

		if (owner)
			vec_push(&division->survey->edits,
				 { at.address, 0, owner, call->size, EDIT_TO_STUB });
	}
}

void linked_libc_divide(const struct elf_file *file, struct frames *frames,
			const struct symbols *symbols, struct survey *survey)
{
	const struct symbol *start = elf_file_is_static(file)
					     ? symbols_find_function(symbols, "__libc_start_main")
					     : NULL;
	struct division division = { file, .survey = survey };

	if (!start)
		return;
	list_functions(&division, frames, symbols);

	const struct symbol *main = symbols_find_function(symbols, "main");
	struct linked_function *library = function_at(&division, start->address);
	const struct linked_function *own = find_own(&division, symbols, library);

	/* Otherwise the libraries were named first, and their place says nothing. */
	if (main && main->address < start->address) {
		mark_reached(&division, own, library);
		mark_gathered(
			&division, own,
			find_boundary(own, library, function_at(&division, main->address)->frame));
	}
	linkage_addends(file, elf_file_facts(file)->cpu->ifunc_relocation, &division.resolvers);
	vec_for_each(function, &survey->functions) {
		const struct linked_function *named = function_at(&division, function->address);

		function->is_of_runtime =
			named ? named->is_library
			      : library->is_library && function->address > start->address;
	}
	vec_for_each(function, &division.functions)
		if (!function->is_library && can_edit(&division, function))
			find_calls(&division, function);
	sort_by_leading_key(survey->edits.items, survey->edits.count, sizeof(*survey->edits.items));
	vec_free(&division.functions);
	map_free(&division.resolvers);
	map_free(&division.owners);
}
