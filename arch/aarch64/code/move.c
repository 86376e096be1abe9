/* move: rewrites instructions so that they do the same at another address. */
#include "arch/aarch64/code/code.h"
#include "arch/aarch64/code/emit.h"

/* A branch among the moved instructions, to be completed once its target has been placed. */
struct inner_branch {
	uint16_t at;
	uint64_t target;
};

struct mover {
	struct arch_move *move;
	struct emitter emitter;
	struct inner_branch inner[ARCH_MAX_MOVED / A64_SIZE];
	size_t inner_count;
	size_t at; /* the offset of the current instruction */
};

static void mark(struct mover *mover, uint8_t pushed)
{
	struct arch_move *move = mover->move;

	move->marks[move->mark_count++] =
		(struct arch_mark){ (uint16_t)mover->emitter.size, (uint8_t)mover->at, pushed };
}

static uint64_t original_address(const struct mover *mover)
{
	return mover->move->from + mover->at;
}

static bool is_overwritten(const struct arch_move *move, uint64_t address, size_t size)
{
	return address + size > move->from && address < move->from + move->overwritten;
}

static void move_branch(struct mover *mover, uint32_t word, uint64_t target)
{
	const struct arch_move *move = mover->move;
	struct emitter *emitter = &mover->emitter;

	/* A jump back to the function's own start is a loop, not a call. */
	if (target - move->entry < move->from + move->size - move->entry) {
		mover->inner[mover->inner_count++] =
			(struct inner_branch){ (uint16_t)emitter->size, target };
		emit_u32(emitter, word);
		return;
	}
	if (a64_flow_of(word) == FLOW_BRANCH) {
		a64_emit_branch(emitter, word, emitter_here(emitter) + 2 * A64_SIZE);
		a64_emit_jump(emitter, emitter_here(emitter) + 2 * A64_SIZE);
	}
	a64_emit_jump(emitter, target);
}

/* The callee gets the original return address, so that unwinders and the callee see no change. */
static bool move_call(struct mover *mover, uint32_t word, uint64_t target)
{
	struct arch_move *move = mover->move;
	struct emitter *emitter = &mover->emitter;
	uint64_t return_address = original_address(mover) + A64_SIZE;

	if (target ? target > move->from && is_overwritten(move, target, 1)
		   : a64_rn(word) == A64_LR)
		return false;
	if (is_overwritten(move, return_address, 1)) {
		/* So it stays a call, which returns into the copy. */
		if (target)
			a64_emit_call(emitter, target);
		else
			emit_u32(emitter, word);
		return true;
	}
	move->fakes_call = true;
	a64_emit_address(emitter, A64_LR, return_address);
	if (target)
		a64_emit_jump(emitter, target);
	else
		emit_u32(emitter, word & ~(A64_BLR ^ A64_BR)); /* keeps any authentication */
	return true;
}

/* It becomes the same load through a register. */
static bool move_literal_load(struct mover *mover, uint32_t word)
{
	static const enum a64_operand operands[2][3] = { { A64_W, A64_X, A64_SIGNED_W },
							 { A64_S, A64_D, A64_Q } };
	uint64_t literal = a64_target(word, original_address(mover), A64_LITERAL_FIELD);
	unsigned width = a64_bits(word, 30, 2), is_vector = a64_bits(word, 26, 1);
	struct emitter *emitter = &mover->emitter;
	unsigned to = a64_rd(word), base = is_vector ? A64_X16 : to;

	if (width == 3 || base == A64_SP)
		return !is_vector; /* a prefetch, or a load into the zero register */
	if (is_overwritten(mover->move, literal, is_vector ? 4U << width : width == 1 ? 8 : 4))
		return false;
	if (is_vector) {
		a64_emit_push_pair(emitter, A64_X16, A64_X17);
		mark(mover, A64_PAIR_SIZE);
	}
	a64_emit_address(emitter, base, literal);
	a64_emit_load(emitter, operands[is_vector][width], to, base, 0);
	if (is_vector)
		a64_emit_pop_pair(emitter, A64_X16, A64_X17);
	return true;
}

/* From Armv9.5: these sign a return address against the place of their own function's start. */
static bool signs_with_pc(uint32_t word)
{
	return (word & 0xfffffbff) == 0xdac1a3fe || word == 0xd50324ff ||
	       (word & 0xffc0001f) == 0xf380001f || (word & 0xffc0001f) == 0x5500001f;
}

static bool move_instruction(struct mover *mover, uint32_t word)
{
	struct emitter *emitter = &mover->emitter;
	uint64_t address = original_address(mover);
	enum arch_flow flow = a64_flow_of(word);
	uint64_t target =
		arch_flow_is_direct(flow) ? a64_target(word, address, a64_branch_field(word)) : 0;

	/* A jump table leads back into the original, where it needs its landing pads. */
	if ((a64_is_bti(word) && (word & A64_BTI_FOR_JUMPS)) || signs_with_pc(word) ||
	    (flow == FLOW_INDIRECT_JUMP && mover->at + A64_SIZE < mover->move->size))
		return false;
	mark(mover, 0);
	if (arch_flow_is_call(flow))
		return move_call(mover, word, target);
	if (a64_is_literal_load(word))
		return move_literal_load(mover, word);
	if (arch_flow_is_direct(flow))
		move_branch(mover, word, target);
	else if (a64_is_adrp(word))
		a64_emit_adrp(emitter, a64_rd(word), a64_address_taken(word, address));
	else if (!a64_is_adr(word))
		emit_u32(emitter, word);
	else if (a64_rd(word) != A64_SP)
		a64_emit_address(emitter, a64_rd(word), a64_address_taken(word, address));
	return true;
}

static void complete_inner_branches(struct mover *mover)
{
	for (size_t i = 0; i < mover->inner_count; i++) {
		const struct inner_branch *branch = &mover->inner[i];

		mover->emitter.size = branch->at;
		a64_emit_branch(&mover->emitter, a64_word(mover->move->out + branch->at),
				arch_moved_address(mover->move, branch->target));
	}
}

bool a64_move_code(struct arch_decoder *decoder, struct arch_move *move)
{
	struct mover mover = { .move = move, .emitter = { .out = move->out, .address = move->to } };
	enum arch_flow flow = FLOW_NEXT;

	(void)decoder;
	move->mark_count = 0;
	move->fakes_call = false;
	if (move->size > ARCH_MAX_MOVED || (move->size | move->from) % A64_SIZE)
		return false;

	/* Sign again: the stub has removed the signature, to replace the return address. */
	if (move->from != move->entry && a64_signs_link(a64_word(move->code - A64_SIZE)))
		emit_u32(&mover.emitter, a64_word(move->code - A64_SIZE));
	for (; mover.at < move->size; mover.at += A64_SIZE) {
		flow = a64_flow_of(a64_word(move->code + mover.at));
		if (!move_instruction(&mover, a64_word(move->code + mover.at)))
			return false;
	}
	if (!arch_flow_ends(flow) || flow == FLOW_TRAP) { /* a trap's handler may step over it */
		mark(&mover, 0);
		a64_emit_jump(&mover.emitter, move->from + move->size);
	}
	move->out_size = mover.emitter.size;
	complete_inner_branches(&mover);
	return !mover.emitter.out_of_reach;
}
