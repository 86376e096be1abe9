#include "patch/go/windows.h"

#define MOST_INSTRUCTIONS 40
#define MOST_JUMPS 16

/* Indexes of instructions. */
struct window {
	size_t first, end;
	size_t overwritten; /* bytes: its own jump or hop, and the islands that it holds */
	uint64_t island;    /* the offset to which it hops, or 0 */
};

struct choice {
	const struct go_body *body;
	struct go_wish wish;
	VEC(struct window) windows; /* in their order */
	uint64_t padding_at;        /* the offset from which that is free */
};

static size_t size_of(const struct go_body *body, struct window window)
{
	const struct go_instruction *last = &body->instructions.items[window.end - 1];

	return last->offset + last->size - body->instructions.items[window.first].offset;
}

static uint64_t start_of(const struct go_body *body, struct window window)
{
	return body->instructions.items[window.first].offset;
}

/* The last may take the padding after the function. */
static size_t room_in(const struct go_body *body, struct window window)
{
	if (window.end == body->instructions.count &&
	    arch_flow_ends(vec_last(&body->instructions).flow))
		return body->function->size - start_of(body, window);
	return size_of(body, window);
}

static bool is_entered_at_start(const struct go_body *body, struct window window)
{
	const struct go_instruction *instructions = body->instructions.items;

	for (size_t i = window.first + 1; i < window.end; i++)
		if (instructions[i].is_pinned ||
		    (instructions[i].is_target && (instructions[i].first_source < window.first ||
						   instructions[i].last_source >= i)))
			return false;
	return true;
}

static bool can_move(const struct go_body *body, struct window window)
{
	const struct go_instruction *instructions = body->instructions.items;
	uint64_t start = body->function->address + instructions[window.first].offset;
	size_t jumps = 0;

	for (size_t i = window.first; i < window.end; i++) {
		const struct go_instruction *each = &instructions[i];
		struct arch_instruction branch;

		if (arch_flow_is_call(each->flow) ||
		    (jumps += each->flow == FLOW_JUMP) > MOST_JUMPS)
			return false;
		if (arch_flow_is_direct(each->flow) && !each->is_exit &&
		    body->cpu->skim(body->code + each->offset, each->size,
				    body->function->address + each->offset, &branch) &&
		    branch.target == start)
			return false;
	}
	return true;
}

static bool is_hop(const struct go_body *body, const struct window *window)
{
	return window->overwritten < body->cpu->jump_size;
}

/* A new window may swallow others, unless they have a part in a hop. */
static bool conflicts(const struct choice *choice, struct window window)
{
	vec_for_each(other, &choice->windows)
		if (other->first < window.end && other->end > window.first &&
		    (other->first < window.first || other->end > window.end || other->island ||
		     other->overwritten > choice->body->cpu->jump_size))
			return true;
	return false;
}

/* Returns it, in its place among the others; or NULL. */
static struct window *try_window(struct choice *choice, struct window window, size_t room)
{
	const struct go_body *body = choice->body;
	size_t kept = 0, place = 0;

	if (window.end > body->instructions.count || room_in(body, window) < room ||
	    size_of(body, window) > ARCH_MAX_MOVED || conflicts(choice, window) ||
	    !is_entered_at_start(body, window) || !can_move(body, window))
		return NULL;
	vec_for_each(other, &choice->windows) {
		place += other->end <= window.first;
		if (other->end <= window.first || other->first >= window.end)
			choice->windows.items[kept++] = *other;
	}
	vec_resize(&choice->windows, kept + 1);
	memmove(choice->windows.items + place + 1, choice->windows.items + place,
		(kept - place) * sizeof(window));
	choice->windows.items[place] = window;
	return &choice->windows.items[place];
}

static struct window *find_around(struct choice *choice, size_t index, size_t most_after,
				  size_t room)
{
	struct window *found = NULL;

	for (size_t others = 0; !found && others < MOST_INSTRUCTIONS; others++)
		for (size_t before = others - MIN(others, most_after);
		     !found && before <= MIN(others, index); before++)
			found = try_window(choice,
					   (struct window){ index - before,
							    index + 1 + others - before,
							    .overwritten = room },
					   room);
	return found;
}

/* Takes the smallest window around an instruction. These must come in their order. */
static bool cover(struct choice *choice, size_t index, size_t most_after)
{
	const struct arch_cpu *cpu = choice->body->cpu;

	return (choice->windows.count && vec_last(&choice->windows).end > index) ||
	       find_around(choice, index, most_after, cpu->jump_size) ||
	       (choice->wish.may_hop && find_around(choice, index, most_after, cpu->hop_size));
}

static bool is_in_reach(const struct go_body *body, uint64_t hop, uint64_t island)
{
	uint64_t from = hop + body->cpu->hop_size;

	return MAX(from, island) - MIN(from, island) <= body->cpu->short_reach;
}

/* These return an island's offset, or 0. */

static uint64_t island_in_padding(struct choice *choice, uint64_t hop)
{
	const struct go_body *body = choice->body;
	const struct window *last = &vec_last(&choice->windows);
	uint64_t island = MAX(choice->padding_at, start_of(body, *last) + last->overwritten);

	if (island + body->cpu->jump_size > body->function->size || !is_in_reach(body, hop, island))
		return 0;
	choice->padding_at = island + body->cpu->jump_size;
	return island;
}

static uint64_t island_in_window(struct choice *choice, uint64_t hop)
{
	const struct go_body *body = choice->body;

	vec_for_each(window, &choice->windows) {
		uint64_t island = start_of(body, *window) + window->overwritten;

		if (!is_hop(body, window) && is_in_reach(body, hop, island) &&
		    window->overwritten + body->cpu->jump_size <= size_of(body, *window)) {
			window->overwritten += body->cpu->jump_size;
			return island;
		}
	}
	return 0;
}

/* From the end, where Go puts the code that seldom runs. */
static uint64_t island_in_new_window(struct choice *choice, uint64_t hop)
{
	const struct go_body *body = choice->body;
	size_t jump_size = body->cpu->jump_size;

	for (size_t first = body->instructions.count; first--;) {
		struct window window = { first, first + 1, .overwritten = jump_size };

		if (!is_in_reach(body, hop, start_of(body, window) + jump_size))
			continue;
		for (; window.end <= MIN(body->instructions.count, first + MOST_INSTRUCTIONS);
		     window.end++)
			if (size_of(body, window) >= 2 * jump_size && try_window(choice, window, 0))
				return island_in_window(choice, hop);
	}
	return 0;
}

static struct window *find_hop_without_island(const struct choice *choice)
{
	vec_for_each(window, &choice->windows)
		if (is_hop(choice->body, window) && !window->island)
			return window;
	return NULL;
}

static bool find_islands(struct choice *choice)
{
	const struct go_instruction *last = &vec_last(&choice->body->instructions);

	/* A call that never returns may be followed by a filler that its return address needs. */
	choice->padding_at = last->offset + last->size + !arch_flow_ends(last->flow);
	for (struct window *window; (window = find_hop_without_island(choice));) {
		uint64_t hop = start_of(choice->body, *window);

		window->island = UINT64_MAX; /* so that no new window swallows it */

		uint64_t island = island_in_padding(choice, hop)
			?: island_in_window(choice, hop) ?: island_in_new_window(choice, hop);

		if (!island)
			return false;
		vec_for_each(each, &choice->windows)
			each->island = each->island == UINT64_MAX ? island : each->island;
	}
	return true;
}

/* A loop that began there would run the hook each time. */
static bool cover_point(struct choice *choice)
{
	const struct go_body *body = choice->body;
	size_t point = choice->wish.point;

	if (point >= body->instructions.count)
		return false;

	const struct go_instruction *instruction = &body->instructions.items[point];

	if ((instruction->is_target || instruction->is_pinned) && !instruction->is_exit)
		return false;
	if (choice->wish.keeps_point)
		return point && cover(choice, point - 1, 0);
	return cover(choice, point, SIZE_MAX);
}

/* Returns the size of the copy, or 0. */
static uint16_t try_move(const struct go_body *body, const struct plan_patch *patch,
			 uint64_t offset, struct arch_decoder *decoder)
{
	uint8_t out[ARCH_MOVED_ROOM(ARCH_MAX_MOVED)];
	struct arch_mark marks[ARCH_MARKS_ROOM(ARCH_MAX_MOVED)];
	uint64_t from = body->function->address + offset;
	const struct arch_go_move go = {
		patch->point, patch->tail_calls, patch->flags & PATCH_HOOKS_EXITS, from,
		from,         .serial = 0
	};
	struct arch_move move = { .code = body->code + offset,
				  .from = from,
				  .to = from,
				  .entry = from,
				  .size = patch->moved,
				  .overwritten = patch->overwritten,
				  .out = out,
				  .marks = marks,
				  .go = &go };

	return body->cpu->move_code(decoder, &move) ? (uint16_t)move.out_size : 0;
}

static struct plan_patch patch_for(const struct choice *choice, struct window window, uint64_t base,
				   struct arch_decoder *decoder)
{
	const struct go_body *body = choice->body;
	const struct go_instruction *instructions = body->instructions.items;
	uint64_t offset = instructions[window.first].offset;
	size_t point = choice->wish.point, size = size_of(body, window), jumps = 0;
	bool has_point = point >= window.first && point < window.end + choice->wish.keeps_point;
	struct plan_patch patch = {
		.address = (uint32_t)(body->function->address + offset - base),
		.island = window.island ? (uint32_t)(body->function->address + window.island - base)
					: 0,
		.companion = (uint32_t)(body->function->address - base),
		.check = plan_check(body->code + offset, MAX(size, window.overwritten)),
		.form = FORM_GO,
		.flags = choice->wish.hooks_exits ? PATCH_HOOKS_EXITS : 0,
		.moved = (uint8_t)size,
		.overwritten = (uint8_t)window.overwritten,
		.point = has_point ? (uint8_t)(instructions[point].offset - offset) : NO_POINT,
	};

	for (size_t i = window.first; i < window.end; i++)
		if (instructions[i].flow == FLOW_JUMP)
			patch.tail_calls |= (uint16_t)(instructions[i].is_exit << jumps++);
	patch.copy_size = try_move(body, &patch, offset, decoder);
	return patch;
}

static enum obstacle cover_all(struct choice *choice)
{
	const struct go_body *body = choice->body;

	if (!cover_point(choice))
		return OBSTACLE_GO_NO_ROOM_AT_ENTRY;
	for (size_t i = 0; choice->wish.hooks_exits && i < body->instructions.count; i++)
		if (body->instructions.items[i].is_exit && !cover(choice, i, SIZE_MAX))
			return OBSTACLE_GO_NO_ROOM_AT_EXIT;
	return find_islands(choice) ? OBSTACLE_NONE : OBSTACLE_TOO_SHORT;
}

enum obstacle go_windows_choose(const struct go_body *body, struct go_wish wish, uint64_t base,
				struct arch_decoder *decoder, struct go_patches *out)
{
	struct choice choice = { body, wish, .windows = {} };
	enum obstacle obstacle = cover_all(&choice);
	size_t before = out->count;

	for (size_t i = 0; !obstacle && i < choice.windows.count; i++) {
		vec_push(out, patch_for(&choice, choice.windows.items[i], base, decoder));
		obstacle = vec_last(out).copy_size ? OBSTACLE_NONE : OBSTACLE_IMMOVABLE;
	}
	if (obstacle)
		out->count = before;
	vec_free(&choice.windows);
	return obstacle;
}
