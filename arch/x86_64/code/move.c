/* move: rewrites instructions so that they do the same at another address. */
#include "arch/x86_64/code/code.h"
#include "arch/x86_64/code/emit.h"

/* A branch among the moved instructions, to be completed once its target has been placed. */
struct inner_branch {
	uint16_t field_at;
	uint8_t original;
};

struct mover {
	struct arch_move *move;
	struct emitter emitter;
	struct inner_branch inner[ARCH_MAX_MOVED / 2];
	size_t inner_count;
	size_t at; /* the offset of the current instruction */
	struct arch_instruction instruction;
	unsigned jump_count;
};

static void mark(struct mover *mover, uint8_t pushed)
{
	struct arch_move *move = mover->move;

	move->marks[move->mark_count++] =
		(struct arch_mark){ (uint16_t)mover->emitter.size, (uint8_t)mover->at, pushed };
}

static const uint8_t *original_bytes(const struct mover *mover)
{
	return mover->move->code + mover->at;
}

static void copy_instruction(struct mover *mover)
{
	const struct arch_instruction *instruction = &mover->instruction;
	const uint8_t *bytes = original_bytes(mover);

	if (!instruction->target) {
		emit_bytes(&mover->emitter, bytes, instruction->size);
		return;
	}

	size_t trailing = instruction->size - instruction->field_at - 4U;

	emit_bytes(&mover->emitter, bytes, instruction->field_at);
	emit_offset(&mover->emitter, instruction->target, trailing);
	emit_bytes(&mover->emitter, bytes + instruction->size - trailing, trailing);
}

static bool move_branch(struct mover *mover)
{
	const struct arch_instruction *branch = &mover->instruction;
	const struct arch_move *move = mover->move;
	struct emitter *emitter = &mover->emitter;
	unsigned opcode = original_bytes(mover)[branch->opcode_at];

	/* A jump back to the function's own start is a loop, not a call. */
	uint64_t target = branch->target == move->entry ? move->from : branch->target;

	if (!(branch->traits & TRAIT_SHORT_REACH)) {
		emit_bytes(emitter, original_bytes(mover), branch->field_at);
		emit_offset(emitter, target, 0);
	} else if (branch->flow == FLOW_JUMP) {
		emit_jump(emitter, target);
	} else if (align_down(opcode, 16) == X86_OPCODE_SHORT_BRANCH) {
		emit_branch(emitter, opcode - X86_OPCODE_SHORT_BRANCH, target);
	} else if (align_down(opcode, 4) == X86_OPCODE_COUNTING_BRANCH) {
		/* These have no near form: branch to a near jump, which a short one skips. */
		uint64_t near_jump = emitter_here(emitter) + branch->size + X86_HOP_SIZE;

		emit_bytes(emitter, original_bytes(mover), branch->field_at);
		emit_short_offset(emitter, near_jump);
		emit_short_jump(emitter, near_jump + X86_JUMP_SIZE);
		emit_jump(emitter, target);
	} else {
		return false;
	}
	if (target - move->from < move->size)
		mover->inner[mover->inner_count++] = (struct inner_branch){
			(uint16_t)(emitter->size - sizeof(int32_t)),
			(uint8_t)(target - move->from),
		};
	return true;
}

static void push_address(struct mover *mover, uint64_t address)
{
	emit_push_constant(&mover->emitter, (int32_t)address);
	mark(mover, 8);
	emit_store_constant(&mover->emitter, X86_32_BITS, memory_at(X86_RSP, 4),
			    (int32_t)(address >> 32));
}

/* The callee gets the original return address, so that unwinders and the callee see no change. */
static bool move_call(struct mover *mover)
{
	const struct arch_instruction *call = &mover->instruction;
	struct arch_move *move = mover->move;
	struct emitter *emitter = &mover->emitter;
	size_t return_offset = mover->at + call->size;

	if (call->flow == FLOW_CALL && call->target > move->from &&
	    call->target < move->from + move->overwritten)
		return false;
	if (return_offset < move->overwritten) {
		copy_instruction(mover); /* that address is overwritten: return into the copy */
		return true;
	}
	move->fakes_call = true;
	if (call->flow == FLOW_CALL) {
		push_address(mover, move->from + return_offset);
		emit_jump(emitter, call->target);
		return true;
	}

	/* The operand may depend on rsp, so it is read first, into the red zone. */
	uint8_t *modrm = emitter->out + emitter->size + call->opcode_at + 1;

	copy_instruction(mover);
	*modrm ^= x86_modrm(0, X86_INDIRECT_CALL ^ X86_INDIRECT_PUSH, 0); /* call becomes push */
	mark(mover, 8);
	emit_pop_memory(emitter, memory_at(X86_RSP, -16));
	mark(mover, 0);
	push_address(mover, move->from + return_offset);
	emit_jump_through(emitter, memory_at(X86_RSP, -8));
	return true;
}

static void hook_point(struct mover *mover)
{
	if (mover->move->go && mover->move->go->point == mover->at)
		x86_write_go_hook(&mover->emitter, mover->move->go, false);
}

static void hook_exit(struct mover *mover)
{
	const struct arch_go_move *go = mover->move->go;
	enum arch_flow flow = mover->instruction.flow;

	if (go && go->hooks_exits &&
	    (flow == FLOW_RETURN ||
	     (flow == FLOW_JUMP && go->tail_calls >> MIN(mover->jump_count, 16) & 1)))
		x86_write_go_hook(&mover->emitter, go, true);
	mover->jump_count += flow == FLOW_JUMP;
}

static bool move_instruction(struct mover *mover)
{
	mark(mover, 0);
	hook_point(mover);
	hook_exit(mover);
	if (arch_flow_is_call(mover->instruction.flow))
		return move_call(mover);
	if (arch_flow_is_direct(mover->instruction.flow))
		return move_branch(mover);
	copy_instruction(mover);
	return true;
}

static bool complete_inner_branches(struct mover *mover)
{
	struct arch_move *move = mover->move;

	for (size_t i = 0; i < mover->inner_count; i++) {
		uint64_t target = arch_moved_address(move, move->from + mover->inner[i].original);

		if (!target)
			return false; /* it lands inside an instruction */
		mover->emitter.size = mover->inner[i].field_at;
		emit_offset(&mover->emitter, target, 0);
	}
	return true;
}

bool x86_move_code(struct arch_decoder *decoder, struct arch_move *move)
{
	struct mover mover = { .move = move, .emitter = { .out = move->out, .address = move->to } };

	move->mark_count = 0;
	move->fakes_call = false;
	if (move->size > ARCH_MAX_MOVED)
		return false;
	emit_endbr64(&mover.emitter);
	for (; mover.at < move->size; mover.at += mover.instruction.size)
		if (!x86_decode(decoder, original_bytes(&mover), move->size - mover.at,
				move->from + mover.at, &mover.instruction) ||
		    !move_instruction(&mover))
			return false;
	if (!arch_flow_ends(mover.instruction.flow)) {
		mark(&mover, 0);
		hook_point(&mover);
		emit_jump(&mover.emitter, move->from + move->size);
	}
	move->out_size = mover.emitter.size;
	return complete_inner_branches(&mover) && !mover.emitter.out_of_reach;
}
