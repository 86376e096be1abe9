/* undescribed: code that is called, although no symbol or unwind table makes it a function. */
#include "patch/scan/instructions.h"
#include "patch/scan/scan.h"
#include "utils/sort.h"

/* The C runtime's start-up files begin with a helper that their other code calls. */
#define START_UP_HELPER_WITHIN 64
#define MOST_LEADING_NOPS 64 /* bytes */

static bool is_sound(const struct region *region)
{
	return !(region->flags & (REGION_HOLDS_DATA | REGION_FOREIGN | REGION_PLT));
}

static const struct region *bare_region_at(const struct scan *scan, uint64_t address)
{
	const struct region *region = region_before(scan, address);

	/* No-ops at its start pass for the padding of the function before. */
	if (region && address >= region_end(region) && region != &vec_last(&scan->regions) &&
	    (region[1].flags & REGION_GAP) && region[1].start - address < MOST_LEADING_NOPS)
		region++;
	if (!region || address >= region_end(region) || region->frame || !is_sound(region))
		return NULL;
	return (region->flags & REGION_GAP) || address != region->start ? region : NULL;
}

static bool lies_in(const struct scan *scan, const char *name, uint64_t address)
{
	const struct elf_section *section = elf_file_section(scan->file, name);

	return section && address - section->address < section->size;
}

/* That helper calls nothing, and jumps through a pointer to libitm if that is there. */
static bool looks_like_start_up_helper(const struct scan *scan, uint64_t address)
{
	instructions_for_each(at, scan->file, address, START_UP_HELPER_WITHIN)
		if (at.instruction.flow == FLOW_INDIRECT_JUMP ||
		    arch_flow_is_call(at.instruction.flow))
			return at.instruction.flow == FLOW_INDIRECT_JUMP;
	return false;
}

static bool is_start_up_call(const struct scan *scan, const struct crossing *call,
			     const struct region *target)
{
	uint64_t helpers = MAX(target->start, elf_file_facts(scan->file)->entry);

	return lies_in(scan, ".init", call->source) || lies_in(scan, ".init", call->target) ||
	       lies_in(scan, ".fini", call->target) ||
	       (!scan->regions.items[call->region].frame && call->target < call->source &&
		call->source - call->target < 4 * START_UP_HELPER_WITHIN &&
		(call->target - target->start < START_UP_HELPER_WITHIN ||
		 call->target - helpers < 2 * START_UP_HELPER_WITHIN) &&
		looks_like_start_up_helper(scan, call->target));
}

static void add_function(struct survey *survey, uint64_t address)
{
	if (!survey->functions.count || vec_last(&survey->functions).address != address)
		vec_push(&survey->functions, { address, .obstacle = OBSTACLE_UNDESCRIBED });
}

/* The last address that _start takes before its first call is that of main. */
static uint64_t find_main(const struct scan *scan)
{
	const struct elf_facts *facts = elf_file_facts(scan->file);
	struct cursor code = elf_file_bytes(scan->file, facts->entry);
	struct arch_instruction instruction;
	uint64_t last = 0;

	for (uint64_t at = facts->entry;
	     facts->interpreter && scan->cpu->skim(code.at, cursor_left(&code), at, &instruction) &&
	     instruction.flow == FLOW_NEXT;
	     at += instruction.size) {
		last = instruction.target ?: instruction.constant ?: last;
		cursor_take(&code, instruction.size);
	}
	return last;
}

static void add_if_never_called(const struct scan *scan, struct survey *survey, uint64_t address)
{
	if (bare_region_at(scan, address) && !is_marked(scan, MARK_CALLED, address))
		add_function(survey, address);
}

/* On some CPUs _start takes no address, but loads that of main from the GOT. */
static void add_main(const struct scan *scan, struct survey *survey)
{
	const struct elf_section *got = elf_file_section(scan->file, ".got");
	uint64_t address = find_main(scan);

	if (address || !got || !got->data || !elf_file_facts(scan->file)->interpreter)
		return add_if_never_called(scan, survey, address);
	for (struct cursor slots = cursor_over(got->data, got->size);
	     cursor_left(&slots) >= sizeof(address);)
		add_if_never_called(scan, survey, cursor_uint(&slots, sizeof(address)));
}

void undescribed_add(const struct scan *scan, struct survey *survey)
{
	size_t count = survey->functions.count;

	vec_for_each(call, &scan->found.crossings) {
		const struct region *target =
			call->flow == FLOW_CALL ? bare_region_at(scan, call->target) : NULL;

		if (target && is_sound(&scan->regions.items[call->region]) &&
		    !is_start_up_call(scan, call, target))
			add_function(survey, call->target);
	}
	add_main(scan, survey);
	if (survey->functions.count > count)
		sort_by_leading_key(survey->functions.items, survey->functions.count,
				    sizeof(*survey->functions.items));
}
