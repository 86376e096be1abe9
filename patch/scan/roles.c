/* roles: which regions are functions, and which of those must be left alone whatever their code. */
#include "patch/scan/scan.h"

/* Compilers break the C convention in no function; a runtime's generator, in most. */
#define FOREIGN_ONE_IN 10

/* Below this size, a function that calls a place in itself does nothing else: a retpoline. */
#define THUNK_SIZE 32

/* The cold part of a frameless function looks like a function. Its callers tell them apart. */
static bool is_unnamed_part(const struct scan *scan, const struct region *region)
{
	size_t count;
	const struct crossing *crossing =
		crossings_into(scan, region->start, region_end(region), &count);

	if (!(region->flags & REGION_DOES_WORK))
		return true;
	if (is_marked(scan, MARK_CALLED, region->start))
		return false;

	bool is_pinned = is_marked(scan, MARK_PINNED, region->start);

	for (; count; count--, crossing++) {
		unsigned source = scan->regions.items[crossing->region].flags;

		/* A function that is called only by pointer has its own cold part jump back in. */
		if (is_pinned && (source & REGION_FRAGMENT) && !(source & REGION_USES_RED_ZONE))
			continue;
		if (crossing->flow == FLOW_BRANCH || crossing->target != region->start ||
		    (source & REGION_USES_RED_ZONE))
			return crossing->target != region->start || !is_pinned;
	}
	return false;
}

static void find_fragments(struct scan *scan)
{
	vec_for_each(region, &scan->regions) {
		if (!region_is_function(region))
			continue;
		if (region->flags & REGION_NAMED_COLD ? !is_marked(scan, MARK_CALLED, region->start)
		    : region->flags & REGION_NAMED    ? false
						      : is_unnamed_part(scan, region))
			region->flags |= REGION_FRAGMENT;
	}
}

/*
 * A function inherits the flags of its cold parts. A branch into the middle of a region, or to a
 * region that is no function, joins two parts of one function.
 */
static void join_fragments(struct scan *scan)
{
	vec_for_each(crossing, &scan->found.crossings) {
		struct region *source = &scan->regions.items[crossing->region];
		const struct region *target = region_before(scan, crossing->target);

		if (!target || crossing->flow == FLOW_CALL ||
		    crossing->target >= region_end(target))
			continue;
		if (crossing->target != target->start || !region_is_function(target))
			source->flags |= target->flags &
					 (REGION_READS_RETURN | REGION_RETURNS_ODDLY) &
					 (target->flags & (REGION_GAP | REGION_PLT) ? 0 : ~0U);
	}
}

static void judge_run(struct region *first, struct region *end, struct survey *survey)
{
	size_t functions = 0, odd = 0;
	bool has_odd_gap = false;

	for (const struct region *region = first; region < end; region++) {
		functions += region_is_function(region);
		odd += region_is_function(region) &&
		       (region->flags & (REGION_RETURNS_ODDLY | REGION_BORROWS_REGISTERS));
		has_odd_gap |=
			(region->flags & REGION_GAP) && (region->flags & REGION_RETURNS_ODDLY);
	}
	if (functions ? odd * FOREIGN_ONE_IN <= functions : !has_odd_gap)
		return;
	vec_push(&survey->foreign, { first->start, region_end(end - 1) });
	for (struct region *region = first; region < end; region++)
		region->flags |= REGION_FOREIGN;
}

/* Code without CFI may belong to a runtime that walks its own stack. It is judged run by run. */
static void find_foreign_code(struct scan *scan, struct survey *survey)
{
	struct region *end = scan->regions.items + scan->regions.count;

	for (struct region *first = scan->regions.items, *next; first < end; first = next + 1) {
		for (next = first; next < end && !next->frame && !(next->flags & REGION_PLT);)
			next++;
		if (next > first)
			judge_run(first, next, survey);
		if (next == end)
			break;
	}
}

static enum obstacle obstacle_of(const struct region *region)
{
	if (region->flags & REGION_FOREIGN)
		return OBSTACLE_FOREIGN;
	if (region->flags & REGION_MID_FRAME)
		return OBSTACLE_NOT_CALLED;
	if (region->flags & REGION_HOLDS_DATA)
		return OBSTACLE_HOLDS_DATA;
	if ((region->flags & REGION_CALLS_INSIDE) && region->size <= THUNK_SIZE)
		return OBSTACLE_THUNK;
	return OBSTACLE_NONE;
}

static bool is_data(const struct region *region)
{
	return region->flags & (REGION_GAP | REGION_HOLDS_DATA | REGION_FOREIGN);
}

/* Padding is free up to the first byte that anything may reach. */
static void trim_padding(struct scan *scan, struct region *region)
{
	uint64_t end = region_end(region);
	size_t count;
	const struct crossing *first = crossings_into(scan, end, end + region->padding, &count);

	if (is_data(region) || (region->flags & REGION_RUNS_ON))
		region->padding = 0;
	else if (count)
		region->padding = (uint32_t)(first->target - end);
	for (uint32_t i = 0; i < region->padding; i++)
		if (is_marked(scan, MARK_PINNED, end + i))
			region->padding = i;
}

void roles_assign(struct scan *scan, struct survey *survey)
{
	find_fragments(scan);
	join_fragments(scan);
	find_foreign_code(scan, survey);
	vec_for_each(region, &scan->regions) {
		if (region->padding)
			trim_padding(scan, region);
		region->function = (struct survey_function){
			.address = region->start,
			.size = region->declared_size,
			.flags = patch_flags_of(region->flags),
			.obstacle = obstacle_of(region),
			.instrumentation = region->flags & REGION_CALLS_HOOKS ? INSTRUMENTED_HOOKS
					   : region->flags & REGION_CALLS_MCOUNT
						   ? INSTRUMENTED_MCOUNT
						   : INSTRUMENTED_NOT,
		};
	}
}
