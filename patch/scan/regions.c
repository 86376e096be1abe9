/* regions: divides a module's code by its symbols and frame entries, leaving no byte out. */
#include <elf.h>

#include "patch/scan/scan.h"
#include "utils/sort.h"
#include "utils/text.h"

#define FUNCTION_ALIGNMENT 16
#define PLT_ENTRY_UNIT 8

struct divider {
	struct scan *scan;
	const struct symbol *symbol, *last_symbol;
	const struct frame_entry *frame, *last_frame;
	const struct frame_entry *open_frame; /* the latest to begin */
	uint64_t named_until;                 /* the end of the latest symbol */
};

struct code_range {
	uint64_t start, end;
	bool is_plt;
};

struct region *region_before(const struct scan *scan, uint64_t address)
{
	size_t count = sort_count_up_to(scan->regions.items, scan->regions.count,
					sizeof(struct region), address);

	return count ? &scan->regions.items[count - 1] : NULL;
}

static uint32_t filler_at(const struct scan *scan, const uint8_t *code, uint64_t room)
{
	struct arch_instruction instruction;
	uint32_t size = 0;

	while (size < room && !code[size])
		size++;
	if (size == room)
		return size;
	for (size = 0; size < room; size += instruction.size)
		if (!scan->cpu->skim(code + size, room - size, 0, &instruction) ||
		    !(instruction.traits & TRAIT_FILLER))
			break;
	return size;
}

static struct region *add_region(struct scan *scan, uint64_t start, uint64_t end, uint32_t flags)
{
	vec_push(&scan->regions, {
					 .start = start,
					 .code = elf_file_bytes(scan->file, start).at,
					 .size = (uint32_t)(end - start),
					 .declared_size = (uint32_t)(end - start),
					 .flags = flags,
				 });
	return &vec_last(&scan->regions);
}

static uint32_t flags_from_frame(const struct scan *scan, const struct frame_entry *frame,
				 uint64_t start, bool is_named)
{
	struct frame_walker walker;
	struct cursor code = elf_file_bytes(scan->file, start);
	struct arch_instruction first;

	/* Hand-written rules begin after the landing pad, or the nop that stands for one. */
	if (start == elf_file_facts(scan->file)->entry &&
	    scan->cpu->skim(code.at, cursor_left(&code), start, &first) &&
	    (first.traits & (TRAIT_LANDING_PAD | TRAIT_FILLER)))
		start += first.size;
	frame_walker_start(&walker, frame);

	struct frame_rule rule = frame_walker_rule_at(&walker, start);

	if (frame->is_signal_frame || (rule.known && !rule.return_is_default))
		return REGION_FRAGMENT;
	if (rule.known && rule.cfa_register == scan->cpu->stack_register &&
	    rule.cfa_offset == scan->cpu->call_pushes)
		return 0;
	return is_named ? REGION_MID_FRAME : REGION_FRAGMENT;
}

static uint32_t flags_from_name(const char *name)
{
	static const char *const start_up_code[] = {
		"_init",
		"_fini",
		"_start_c",
		"deregister_tm_clones",
		"register_tm_clones",
		"frame_dummy",
		"call_gmon_start",
		"call_weak_fn",
		"__do_global_dtors_aux",
		"_dl_relocate_static_pie",
	};

	if (strstr(name, ".cold") || strstr(name, ".__part.") || strstr(name, ".__eh"))
		return REGION_NAMED | REGION_NAMED_COLD;
	for (size_t i = 0; i < ARRAY_SIZE(start_up_code); i++)
		if (*name == *start_up_code[i] && !strcmp(name, start_up_code[i]))
			return REGION_NAMED | REGION_FRAGMENT;
	return REGION_NAMED;
}

/* Where the next symbol or frame entry begins, at or after `from`. */
static uint64_t next_start(struct divider *divider, uint64_t from)
{
	while (divider->symbol < divider->last_symbol &&
	       (divider->symbol->address < from || !divider->symbol->is_function))
		divider->symbol++;
	while (divider->frame < divider->last_frame && divider->frame->start < from)
		divider->frame++;
	return MIN(divider->symbol < divider->last_symbol ? divider->symbol->address : UINT64_MAX,
		   divider->frame < divider->last_frame ? divider->frame->start : UINT64_MAX);
}

/*
 * Finds a PLT in a file without sections: whole entries, of which the first jumps through a
 * pointer.
 */
static bool is_unmarked_plt(const struct scan *scan, uint64_t start, uint64_t size)
{
	const uint8_t *code = elf_file_bytes(scan->file, start).at;
	struct arch_instruction first;

	if (elf_file_facts(scan->file)->section_count || size % PLT_ENTRY_UNIT ||
	    !scan->cpu->skim(code, size, start, &first))
		return false;
	if ((first.traits & TRAIT_LANDING_PAD) &&
	    !scan->cpu->skim(code + first.size, size - first.size, start + first.size, &first))
		return false;
	return first.flow == FLOW_INDIRECT_JUMP && first.target;
}

/* Adds the region that next_start() has just found. */
static struct region *add_described(struct divider *divider, uint64_t start,
				    const struct code_range *range)
{
	const struct symbol *symbol = divider->symbol;
	const struct frame_entry *frame;
	uint32_t flags = range->is_plt ? REGION_FRAGMENT | REGION_PLT : 0;
	uint64_t size = 0;

	if (divider->frame < divider->last_frame && divider->frame->start == start)
		divider->open_frame = divider->frame;
	frame = divider->open_frame && start < divider->open_frame->end ? divider->open_frame
									: NULL;
	if (symbol < divider->last_symbol && symbol->address == start) {
		flags |= flags_from_name(symbol->name);
		size = MIN(symbol->size, range->end - start);
		divider->named_until = start + size;
	} else if (start < divider->named_until) {
		flags |= REGION_FRAGMENT;
	}
	if (frame)
		flags |= flags_from_frame(divider->scan, frame, start, flags & REGION_NAMED);
	else if (start == elf_file_facts(divider->scan->file)->entry)
		flags |= REGION_FRAGMENT;

	uint64_t limit = MIN(next_start(divider, start + 1), range->end);

	if (!size)
		size = (frame ? MIN(frame->end, range->end) : limit) - start;
	if (!(flags & REGION_NAMED) && is_unmarked_plt(divider->scan, start, size))
		flags |= REGION_FRAGMENT | REGION_PLT;

	struct region *region = add_region(divider->scan, start, MIN(start + size, limit), flags);

	region->frame = frame;
	region->declared_size = (uint32_t)size;
	return region;
}

static void divide_range(struct divider *divider, const struct code_range *range)
{
	struct scan *scan = divider->scan;

	for (uint64_t at = range->start; at < range->end;) {
		uint64_t start = MIN(next_start(divider, at), range->end);

		if (at < start) {
			uint32_t flags = range->is_plt ? REGION_FRAGMENT | REGION_PLT : REGION_GAP;

			at = region_end(add_region(scan, at, start, flags));
			continue;
		}

		struct region *region = add_described(divider, start, range);

		at = region_end(region);
		region->padding = filler_at(scan, region->code + region->size,
					    MIN(next_start(divider, at), range->end) - at);
		at += region->padding;
	}
}

void regions_of_module(struct scan *scan, const struct symbols *symbols)
{
	const struct elf_facts *facts = elf_file_facts(scan->file);
	struct divider divider = { scan, symbols->items, symbols->items + symbols->count,
				   .frame = NULL };
	auto_vec VEC(struct code_range) ranges = {};
	size_t frame_count;
	uint64_t done = 0;

	divider.frame = frames_all(scan->frames, &frame_count);
	divider.last_frame = divider.frame + frame_count;
	for (const struct elf_section *section = facts->sections;
	     section < facts->sections + facts->section_count; section++)
		if ((section->flags & SHF_EXECINSTR) && section->data)
			vec_push(&ranges, { section->address, section->address + section->size,
					    text_starts_with(section->name, ".plt") ||
						    !strcmp(section->name, ".iplt") });
	for (size_t i = 0, had_sections = ranges.count; !had_sections && i < facts->segment_count;
	     i++)
		if (facts->segments[i].flags & PF_X)
			vec_push(&ranges, { facts->segments[i].address, UINT64_MAX, false });
	sort_by_leading_key(ranges.items, ranges.count, sizeof(*ranges.items));
	vec_for_each(range, &ranges) {
		struct cursor bytes = elf_file_bytes(scan->file, range->start);

		if (range->start < done)
			continue;
		done = range->end = MIN(range->end, range->start + cursor_left(&bytes));
		divide_range(&divider, &(struct code_range){ range->start,
							     MIN(range->end, scan->skipped.start),
							     range->is_plt });
		range->start = MAX(range->start, scan->skipped.end);
		divide_range(&divider, range);
	}
}

void regions_add_function(struct scan *scan, const struct frame_entry *frame)
{
	struct cursor bytes = elf_file_bytes(scan->file, frame->start);
	uint64_t room = align_up(frame->end, FUNCTION_ALIGNMENT) - frame->end;
	struct frame_entry next;

	if (cursor_left(&bytes) < frame->end - frame->start ||
	    frame->end - frame->start > INT32_MAX)
		return;

	struct region *region =
		add_region(scan, frame->start, frame->end,
			   REGION_NAMED | flags_from_frame(scan, frame, frame->start, true));

	region->frame = frame;
	if (cursor_left(&bytes) >= region->size + room &&
	    filler_at(scan, region->code + region->size, room) == room &&
	    !frames_find(scan->frames, frame->end + room - 1, &next))
		region->padding = (uint32_t)room;
}
