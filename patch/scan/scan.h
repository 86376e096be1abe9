/*
 * scan: what the steps of a survey share.
 *
 * regions.c divides the code, sweep.c reads it, roles.c decides which regions are functions, and
 * windows.c finds the place for each one's jump.
 */
#pragma once

#include "arch/arch.h"
#include "binary/elf/linkage.h"
#include "patch/scan/survey.h"

enum region_flags {
	/* From the symbols, the sections and the CFI. */
	REGION_NAMED = 1 << 0,
	REGION_GAP = 1 << 1,      /* nothing describes it, so it may be data */
	REGION_FRAGMENT = 1 << 2, /* code, but no function: a cold part, the PLT, _start */
	REGION_NAMED_COLD = 1 << 3,
	REGION_MID_FRAME = 1 << 4, /* it starts with more than a return address on the stack */
	REGION_PLT = 1 << 5,

	/* From its instructions. */
	REGION_HOLDS_DATA = 1 << 6,
	REGION_DOES_WORK = 1 << 7,
	REGION_RUNS_ON = 1 << 8, /* into whatever follows it */
	REGION_CALLS = 1 << 9,
	REGION_CALLS_INSIDE = 1 << 10, /* a place within itself */
	REGION_READS_RETURN = 1 << 11,
	REGION_RETURNS_ODDLY = 1 << 12,
	REGION_BORROWS_REGISTERS = 1
				   << 13, /* it relies on a callee-saved one that it did not save */
	REGION_USES_RED_ZONE = 1 << 14,
	REGION_CALLS_MCOUNT = 1 << 15,
	REGION_CALLS_HOOKS = 1 << 16,

	REGION_FOREIGN = 1 << 17,
};

struct region {
	uint64_t start;
	const uint8_t *code;
	const struct frame_entry *frame; /* or NULL */
	uint32_t size;
	uint32_t declared_size; /* which may cover later regions */
	uint32_t padding;       /* filler after it that is free to take */
	uint32_t borrowed;      /* of that, what its own jump takes */
	uint32_t first_loop;    /* the lowest offset to which it branches itself */
	uint32_t flags;
	struct survey_function function;
};

/* A direct branch or call from one region to another. */
struct crossing {
	uint64_t target, source;
	uint32_t region; /* of the source */
	uint8_t size, flow;
	bool is_short;
};

struct findings {
	VEC(struct crossing) crossings;       /* by target; without calls of long functions */
	VEC(struct survey_edit) import_calls; /* whose owner is a GOT slot */
};

/* A bit for each address of code. */
enum mark {
	MARK_LONG_FUNCTION,
	MARK_CALLED,
	MARK_PINNED, /* the address is taken, so a jump may come from anywhere */
	MARK_KINDS
};

struct scan {
	const struct arch_cpu *cpu;
	struct elf_file *file;
	struct frames *frames;
	bool is_partial;
	struct survey_range skipped;
	VEC(struct region) regions;
	struct imports imports;
	VEC(uint64_t) mcount_slots;
	VEC(uint64_t) hook_slots;
	struct findings found;
	uint64_t low, span;
	uint8_t *marks[MARK_KINDS]; /* NULL if there is no span */
};

void regions_of_module(struct scan *scan, const struct symbols *symbols);

/* Adds the function that the frame entry describes. They must come in order of address. */
void regions_add_function(struct scan *scan, const struct frame_entry *frame);

/* The last region that starts at or before `address`, or NULL. */
struct region *region_before(const struct scan *scan, uint64_t address);

/* The decoder may be NULL if the scan has no imports. Regions may be swept in threads. */
void sweep_region(const struct scan *scan, struct region *region, struct arch_decoder *decoder,
		  struct findings *found);

void roles_assign(struct scan *scan, struct survey *survey);

/* Adds, as left out, the functions that are called and that no region stands for. */
void undescribed_add(const struct scan *scan, struct survey *survey);

void windows_choose(struct scan *scan, struct survey *survey);

/* The crossings whose targets lie in [start, end). */
const struct crossing *crossings_into(const struct scan *scan, uint64_t start, uint64_t end,
				      size_t *count);

static inline uint64_t region_end(const struct region *region)
{
	return region->start + region->size;
}

static inline bool region_is_function(const struct region *region)
{
	return !(region->flags & (REGION_GAP | REGION_FRAGMENT));
}

static inline uint8_t patch_flags_of(uint32_t region_flags)
{
	return (region_flags & REGION_READS_RETURN ? PATCH_READS_RETURN | PATCH_NO_SLOT : 0) |
	       (region_flags & REGION_RETURNS_ODDLY ? PATCH_READS_RETURN | PATCH_NO_SLOT : 0) |
	       (region_flags & REGION_CALLS ? 0 : PATCH_CALLS_NOTHING);
}

/* Threads only ever set marks and flags, in any order. pthread_join() publishes them. */
static inline bool is_marked(const struct scan *scan, enum mark mark, uint64_t address)
{
	uint64_t offset = address - scan->low;

	return offset < scan->span &&
	       (__atomic_load_n(&scan->marks[mark][offset / 8], __ATOMIC_RELAXED) >> offset % 8 &
		1);
}

static inline void set_mark(const struct scan *scan, enum mark mark, uint64_t address)
{
	uint64_t offset = address - scan->low;

	if (offset < scan->span && !is_marked(scan, mark, address))
		__atomic_fetch_or(&scan->marks[mark][offset / 8], 1 << offset % 8,
				  __ATOMIC_RELAXED);
}
