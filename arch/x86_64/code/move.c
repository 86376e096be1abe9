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
	size_t at; /* the offset of the instruction in hand */
	struct arch_instruction instruction;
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

static void emit_branch_offset(struct mover *mover)
{
	const struct arch_move *move = mover->move;
	uint64_t target = mover->instruction.target;

	/* A jump back to the function's own start is a loop, not a call. */
	if (target == move->entry)
		target = move->from;
	if (target - move->from < move->size)
		mover->inner[mover->inner_count++] = (struct inner_branch){
			(uint16_t)mover->emitter.size,
			(uint8_t)(target - move->from),
		};
	emit_offset(&mover->emitter, target, 0);
}

static bool move_branch(struct mover *mover)
{
	const struct arch_instruction *instruction = &mover->instruction;
	struct emitter *emitter = &mover->emitter;
	uint8_t opcode = original_bytes(mover)[instruction->opcode_at];

	if (!(instruction->traits & TRAIT_SHORT_REACH)) {
		emit_bytes(emitter, original_bytes(mover), instruction->field_at);
	} else if (instruction->flow == FLOW_JUMP) {
		emit_text(emitter, "\xe9");
	} else if ((opcode & 0xf0) == 0x70) {
		emit_bytes(emitter, (uint8_t[]){ 0x0f, (uint8_t)(opcode + 0x10) }, 2);
	} else if ((opcode & 0xfc) == 0xe0) {
		/* jrcxz and loop have no near form: branch over a hop to a near jump. */
		emit_bytes(emitter, original_bytes(mover), instruction->field_at);
		emit_text(emitter, "\x02\xeb\x05\xe9");
	} else {
		return false;
	}
	emit_branch_offset(mover);
	return true;
}

static void emit_push_address(struct mover *mover, uint64_t address)
{
	emit_text(&mover->emitter, "\x68"); /* push $low */
	emit_u32(&mover->emitter, (uint32_t)address);
	mark(mover, 8);
	emit_text(&mover->emitter, "\xc7\x44\x24\x04"); /* movl $high, 4(%rsp) */
	emit_u32(&mover->emitter, (uint32_t)(address >> 32));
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
		copy_instruction(mover); /* that address is gone: it returns into the copy */
		return true;
	}
	move->fakes_call = true;
	if (call->flow == FLOW_CALL) {
		emit_push_address(mover, move->from + return_offset);
		emit_jump(emitter, call->target);
		return true;
	}

	/* The operand may depend on rsp, so it is read first, into the red zone. */
	uint8_t *modrm = emitter->out + emitter->size + call->opcode_at + 1;

	copy_instruction(mover);
	*modrm |= 6 << 3; /* call becomes push */
	mark(mover, 8);
	emit_text(emitter, "\x8f\x44\x24\xf0"); /* pop -16(%rsp) */
	mark(mover, 0);
	emit_push_address(mover, move->from + return_offset);
	emit_text(emitter, "\xff\x64\x24\xf8"); /* jmp *-8(%rsp) */
	return true;
}

static bool move_instruction(struct mover *mover)
{
	mark(mover, 0);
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
	emit_text(&mover.emitter, ENDBR64);
	for (; mover.at < move->size; mover.at += mover.instruction.size)
		if (!x86_decode(decoder, original_bytes(&mover), move->size - mover.at,
				move->from + mover.at, &mover.instruction) ||
		    !move_instruction(&mover))
			return false;
	if (!arch_flow_ends(mover.instruction.flow)) {
		mark(&mover, 0);
		emit_jump(&mover.emitter, move->from + move->size);
	}
	move->out_size = mover.emitter.size;
	return complete_inner_branches(&mover) && !mover.emitter.out_of_reach;
}
