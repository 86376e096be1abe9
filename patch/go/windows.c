#include "patch/go/windows.h"

#define MOST_INSTRUCTIONS 40
#define MOST_JUMPS 16

/* Indexes of instructions. */
struct window {
	size_t first, end;
};

struct choice {
	const struct go_body *body;
	struct go_wish wish;
	VEC(struct window) windows;
};

static size_t size_of(const struct go_body *body, struct window window)
{
	const struct go_instruction *last = &body->instructions.items[window.end - 1];

	return last->offset + last->size - body->instructions.items[window.first].offset;
}

/* The jump may take the padding after the function. */
static bool has_room(const struct go_body *body, struct window window)
{
	const struct go_instruction *instructions = body->instructions.items;
	size_t size = size_of(body, window);

	if (window.end == body->instructions.count &&
	    arch_flow_ends(instructions[window.end - 1].flow) && size < body->cpu->jump_size)
		size = MIN(body->function->size - instructions[window.first].offset,
			   ARCH_MAX_MOVED);
	return size >= body->cpu->jump_size && size <= ARCH_MAX_MOVED;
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

/* How many of the earlier windows stay, or SIZE_MAX if this one would take a part of one. */
static size_t count_before(const struct choice *choice, struct window window)
{
	size_t count = choice->windows.count;

	while (count && choice->windows.items[count - 1].first >= window.first)
		count--;
	return count && choice->windows.items[count - 1].end > window.first ? SIZE_MAX : count;
}

static bool try_window(struct choice *choice, struct window window)
{
	const struct go_body *body = choice->body;
	size_t count = count_before(choice, window);

	if (count == SIZE_MAX || window.end > body->instructions.count || !has_room(body, window) ||
	    !is_entered_at_start(body, window) || !can_move(body, window))
		return false;
	choice->windows.count = count;
	vec_push(&choice->windows, window);
	return true;
}

/* Takes the smallest window around an instruction. These must come in their order. */
static bool cover(struct choice *choice, size_t index, size_t most_after)
{
	if (choice->windows.count && vec_last(&choice->windows).end > index)
		return true;
	for (size_t others = 0; others < MOST_INSTRUCTIONS; others++)
		for (size_t before = others - MIN(others, most_after); before <= MIN(others, index);
		     before++)
			if (try_window(choice, (struct window){ index - before,
								index + 1 + others - before }))
				return true;
	return false;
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
		.companion = (uint32_t)(body->function->address - base),
		.check = plan_check(body->code + offset, MAX(size, body->cpu->jump_size)),
		.form = FORM_GO,
		.flags = choice->wish.hooks_exits ? PATCH_HOOKS_EXITS : 0,
		.moved = (uint8_t)size,
		.overwritten = body->cpu->jump_size,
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
	return OBSTACLE_NONE;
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
