/*
 * windows: finds for each function the instructions that can give way to a jump.
 *
 * Nothing may reach the bytes that change. A branch that does is moved along with them, or is
 * redirected to their copy. Where a short jump cannot reach, it goes by way of an island: a long
 * jump in nearby padding.
 */
#include "patch/scan/scan.h"

#define MAX_EDITS 16

/* What takes the place of a function's first bytes. */
enum entry_code {
	ENTRY_HOP,
	ENTRY_JUMP = 1, /* the value of this and of the next is their number of jumps */
	ENTRY_JUMP_AND_ISLAND,
};

/* One way to try. */
struct tactic {
	enum entry_code entry_code;
	bool moves_loops, moves_calls, takes_islands;
};

static const struct tactic plain = { ENTRY_JUMP, .moves_loops = false },
			   whole_loop = { ENTRY_JUMP, .moves_loops = true },
			   hop = { ENTRY_HOP, .takes_islands = true },
			   with_call = { ENTRY_JUMP, .moves_calls = true };

static const struct tactic last_resorts[] = {
	{ ENTRY_HOP, .takes_islands = true },
	{ ENTRY_JUMP, .moves_calls = true, .takes_islands = true },
	{ ENTRY_JUMP_AND_ISLAND, .moves_calls = true },
	{ ENTRY_HOP, .moves_calls = true, .takes_islands = true },
};

struct chooser {
	struct scan *scan;
	struct survey *survey;
	struct arch_decoder decoder;
	VEC(struct crossing) entering; /* the branches into the current window */
};

struct window {
	const struct arch_cpu *cpu;
	struct region *region;
	const struct tactic *tactic;
	struct survey_function function;
	uint64_t from;
	uint32_t moved;
	uint32_t closed; /* bytes after `from` that nothing may reach any more */
	bool has_call;
	uint64_t inner_target; /* of the island that the window holds itself */
	struct survey_edit edits[MAX_EDITS];
	size_t edit_count;
	struct region *donors[MAX_EDITS + 1]; /* of the islands taken so far */
	size_t donor_count;
};

static bool skim_at(const struct window *window, uint64_t address, struct arch_instruction *out)
{
	const struct region *region = window->region;
	uint64_t offset = address - region->start;

	return window->cpu->skim(region->code + offset, region->size - offset, address, out);
}

static void cover(struct window *window, uint64_t wanted)
{
	struct arch_instruction instruction;

	while (window->moved < wanted &&
	       window->from + window->moved < region_end(window->region) &&
	       skim_at(window, window->from + window->moved, &instruction)) {
		window->moved += instruction.size;
		window->has_call |= arch_flow_is_call(instruction.flow);
	}
}

static void find_entering(struct chooser *chooser, const struct window *window)
{
	const struct region *region = window->region;
	uint64_t end = window->from + window->closed;
	struct arch_instruction branch;
	size_t count;
	const struct crossing *crossing =
		crossings_into(chooser->scan, window->from + 1, end, &count);

	chooser->entering.count = 0;
	for (; count; count--)
		vec_push(&chooser->entering, *crossing++);
	if (region->start + region->first_loop >= end)
		return;
	for (uint64_t at = window->from + window->moved;
	     at < region_end(region) && skim_at(window, at, &branch); at += branch.size)
		if (arch_flow_is_direct(branch.flow) && branch.target >= region->start &&
		    branch.target < end &&
		    (branch.flow != FLOW_CALL || branch.target != region->start))
			vec_push(&chooser->entering,
				 { branch.target, at,
				   (uint32_t)(region - chooser->scan->regions.items), branch.size,
				   branch.flow, branch.traits & TRAIT_SHORT_REACH });
}

/* Grows the window until no short branch of the function's own enters it. */
static void extend_over_loops(struct chooser *chooser, struct window *window)
{
	for (uint32_t before = 0; window->moved != before && window->moved <= ARCH_MAX_MOVED;) {
		before = window->moved;
		vec_for_each(branch, &chooser->entering)
			if (branch->is_short && branch->source > window->from &&
			    branch->source < region_end(window->region))
				cover(window, branch->source + branch->size - window->from);
		window->closed = MAX(window->closed, window->moved);
		find_entering(chooser, window);
	}
}

static uint64_t take_from(struct window *window, struct region *donor, uint64_t near)
{
	uint64_t island = region_end(donor) + donor->padding - window->cpu->jump_size;

	if (donor->padding < donor->borrowed + window->cpu->jump_size ||
	    MAX(island, near) - MIN(island, near) > window->cpu->short_reach)
		return 0;
	donor->padding -= window->cpu->jump_size;
	window->donors[window->donor_count++] = donor;
	return island;
}

/* An island for the short jump that ends at `near`, or 0. */
static uint64_t take_island(struct chooser *chooser, struct window *window, uint64_t near)
{
	struct scan *scan = chooser->scan;
	struct region *donor = region_before(scan, near - MIN(near, window->cpu->short_reach));
	uint64_t island = 0;

	if (!window->tactic->takes_islands)
		return 0;
	for (donor = donor ?: scan->regions.items; !island && donor <= &vec_last(&scan->regions) &&
						   donor->start < near + window->cpu->short_reach;
	     donor++)
		island = take_from(window, donor, near);
	return island;
}

static uint64_t island_for(struct chooser *chooser, struct window *window,
			   const struct crossing *branch)
{
	uint64_t end = branch->source + branch->size, inner = window->from + window->cpu->jump_size;

	if (window->tactic->entry_code != ENTRY_JUMP_AND_ISLAND)
		return take_island(chooser, window, end);
	if ((window->inner_target && window->inner_target != branch->target) ||
	    MAX(inner, end) - MIN(inner, end) > window->cpu->short_reach)
		return 0;
	window->inner_target = branch->target;
	return inner;
}

static bool add_edit(struct chooser *chooser, struct window *window, const struct crossing *branch,
		     enum edit_kind kind)
{
	const uint32_t doubtful = REGION_HOLDS_DATA | REGION_FOREIGN;
	uint32_t source_flags = chooser->scan->regions.items[branch->region].flags;
	struct survey_edit edit = { branch->source, 0, window->region->start, branch->size, kind };

	/*
	 * Bytes that nothing describes may be data. They are trusted only as a call of a function's
	 * very start.
	 */
	if (window->edit_count == MAX_EDITS || (source_flags & doubtful) ||
	    (kind == EDIT_TO_COPY && (branch->flow == FLOW_CALL || (source_flags & REGION_GAP))))
		return false;
	if (branch->is_short && !(edit.island = island_for(chooser, window, branch)))
		return false;
	if (kind == EDIT_TO_STUB && !branch->is_short)
		vec_push(&chooser->survey->edits, edit);
	else
		window->edits[window->edit_count++] = edit;
	return true;
}

static enum obstacle try_moving(struct chooser *chooser, struct window *window)
{
	uint8_t out[ARCH_MOVED_ROOM(ARCH_MAX_MOVED)];
	struct arch_mark marks[ARCH_MARKS_ROOM(ARCH_MAX_MOVED)];
	struct arch_move move = {
		.code = window->region->code + window->function.kept,
		.entry = window->region->start,
		.from = window->from,
		.to = window->from,
		.size = window->moved,
		.overwritten = window->function.overwritten,
		.out = out,
		.marks = marks,
	};

	if (!window->cpu->move_code(&chooser->decoder, &move))
		return OBSTACLE_IMMOVABLE;
	vec_for_each(branch, &chooser->entering)
		if (!arch_moved_address(&move, branch->target) ||
		    !add_edit(chooser, window, branch, EDIT_TO_COPY))
			return OBSTACLE_BRANCHED_INTO;
	window->function.copy_size = (uint16_t)move.out_size;
	return OBSTACLE_NONE;
}

static enum obstacle try_window(struct chooser *chooser, struct window *window)
{
	const struct tactic *tactic = window->tactic;
	struct region *region = window->region;
	uint32_t overwritten = window->function.overwritten;

	if (!overwritten)
		return OBSTACLE_TOO_SHORT;
	cover(window, overwritten);
	if (window->moved < overwritten) {
		region->borrowed = overwritten - window->moved;
		if (!window->moved || region->borrowed > region->padding)
			return OBSTACLE_TOO_SHORT;
	}
	window->closed = overwritten;
	find_entering(chooser, window);
	if (tactic->moves_loops)
		extend_over_loops(chooser, window);
	for (uint32_t i = 1; i < window->closed; i++)
		if (is_marked(chooser->scan, MARK_PINNED, window->from + i))
			return OBSTACLE_POINTED_INTO;

	/* An exception may land anywhere in a function that has handlers. */
	if (window->moved > ARCH_MAX_MOVED || (window->has_call && !tactic->moves_calls) ||
	    (tactic->moves_loops && region->frame && region->frame->has_landing_pads))
		return OBSTACLE_BRANCHED_INTO;
	if (tactic->entry_code == ENTRY_HOP &&
	    !(window->function.island =
		      take_island(chooser, window, window->from + window->cpu->hop_size)))
		return OBSTACLE_TOO_SHORT;
	return try_moving(chooser, window);
}

/* Keeps what the window has gathered, or gives it back. */
static void keep_or_release(struct chooser *chooser, struct window *window, bool keep)
{
	if (!keep) {
		window->region->borrowed = 0;
		for (size_t i = 0; i < window->donor_count; i++)
			window->donors[i]->padding += window->cpu->jump_size;
		return;
	}
	window->region->function = window->function;
	window->region->function.obstacle = OBSTACLE_NONE;
	for (size_t i = 0; i < window->edit_count; i++)
		vec_push(&chooser->survey->edits, window->edits[i]);
}

static enum obstacle attempt(struct chooser *chooser, struct region *region,
			     const struct tactic *tactic, bool keep)
{
	const struct arch_cpu *cpu = chooser->scan->cpu;
	struct window window;
	struct arch_instruction first;

	memset(&window, 0, offsetof(struct window, edits));
	window.edit_count = window.donor_count = 0;
	window.cpu = cpu;
	window.region = region;
	window.tactic = tactic;
	window.function = region->function;
	window.function.overwritten = tactic->entry_code == ENTRY_HOP
					      ? cpu->hop_size
					      : tactic->entry_code * cpu->jump_size;
	if (skim_at(&window, region->start, &first) && (first.traits & TRAIT_LANDING_PAD))
		window.function.kept = first.size;
	window.from = region->start + window.function.kept;

	enum obstacle obstacle = try_window(chooser, &window);

	window.function.form = window.function.island ? FORM_HOP : FORM_JUMP;
	window.function.moved = (uint8_t)window.moved;
	keep_or_release(chooser, &window, keep && !obstacle);
	return obstacle;
}

/* For a short function that is only ever reached by instructions that we have seen. */
static bool redirect_callers(struct chooser *chooser, struct region *region)
{
	const struct scan *scan = chooser->scan;
	struct window window = { scan->cpu, region, &hop, region->function, .from = 0 };
	size_t count, edits_before = chooser->survey->edits.count;
	const struct crossing *call =
		crossings_into(scan, region->start, region->start + 1, &count);
	bool works = !scan->is_partial && !is_marked(scan, MARK_PINNED, region->start) &&
		     !is_marked(scan, MARK_LONG_FUNCTION, region->start) &&
		     (region == scan->regions.items || !(region[-1].flags & REGION_RUNS_ON));

	for (; works && count; count--)
		works = add_edit(chooser, &window, call++, EDIT_TO_STUB);
	window.function.form = FORM_CALLERS;
	window.function.copy_size = scan->cpu->forwarder_size;
	keep_or_release(chooser, &window, works);
	if (!works)
		chooser->survey->edits.count = edits_before;
	return works;
}

static bool is_undecided(const struct region *region)
{
	return region_is_function(region) && !region->function.form && !region->function.obstacle;
}

static void try_last_resorts(struct chooser *chooser, struct region *region)
{
	enum obstacle obstacle = attempt(chooser, region, &with_call, false);

	for (size_t i = 0; obstacle && i < ARRAY_SIZE(last_resorts); i++)
		if (!attempt(chooser, region, &last_resorts[i], true))
			return;
	if (obstacle && !redirect_callers(chooser, region))
		region->function.obstacle = obstacle;
}

/*
 * Gives up a function if a branch into its moved code is itself moved: the copy of that branch is
 * written before its new target is known.
 */
static void drop_moved_edits(struct chooser *chooser)
{
	struct survey *survey = chooser->survey;
	size_t kept = 0;

	vec_for_each(edit, &survey->edits) {
		const struct survey_function *host =
			&region_before(chooser->scan, edit->address)->function;
		struct region *owner = region_before(chooser->scan, edit->owner);

		if (edit->kind == EDIT_TO_COPY &&
		    edit->address < host->address + host->kept + host->moved) {
			owner->function.form = FORM_NONE;
			owner->function.obstacle = OBSTACLE_BRANCHED_INTO;
		}
	}
	vec_for_each(edit, &survey->edits)
		if (region_before(chooser->scan, edit->owner)->function.form)
			survey->edits.items[kept++] = *edit;
	survey->edits.count = kept;
}

void windows_choose(struct scan *scan, struct survey *survey)
{
	struct chooser chooser = { .scan = scan, .survey = survey };

	if (!scan->cpu->open_decoder(&chooser.decoder))
		abort(); /* out of memory, or a capstone without this CPU */

	/* Padding goes first to its own function, then to those that have no other way. */
	vec_for_each(region, &scan->regions)
		if (is_undecided(region) &&
		    attempt(&chooser, region, &plain, true) == OBSTACLE_BRANCHED_INTO)
			attempt(&chooser, region, &whole_loop, true);
	vec_for_each(region, &scan->regions)
		if (is_undecided(region))
			try_last_resorts(&chooser, region);

	/* A moved call costs a mispredicted return, and breaks a shadow stack: a hop is better. */
	vec_for_each(region, &scan->regions)
		if (is_undecided(region) && attempt(&chooser, region, &hop, true))
			region->function.obstacle = attempt(&chooser, region, &with_call, true);
	drop_moved_edits(&chooser);
	scan->cpu->close_decoder(&chooser.decoder);
	vec_free(&chooser.entering);
}
