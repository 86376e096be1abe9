#include "wire/transaction.h"

#include <errno.h>

/* A change whose bytes are the same before and after has neither bit. */
enum change_state {
	HAS_OLD_BYTES = 1,
	HAS_NEW_BYTES = 2,
	IS_STALE = 4, /* some byte is neither, or cannot be read */
};

/* The recorder reads changes from the traced process, so their sizes and stages are checked too. */
static unsigned state_of(struct code_writer *writer, const struct code_change *change)
{
	uint8_t now[CODE_CHANGE_ROOM];
	unsigned state = 0;

	if (change->size > CODE_CHANGE_ROOM || change->stage >= STAGE_COUNT ||
	    !writer->read(writer, change, now))
		return IS_STALE;
	for (size_t i = 0; i < change->size; i++)
		state |= (now[i] != change->after[i] ? HAS_OLD_BYTES : 0) |
			 (now[i] != change->before[i] ? HAS_NEW_BYTES : 0) |
			 (now[i] != change->before[i] && now[i] != change->after[i] ? IS_STALE : 0);
	return state & IS_STALE ? IS_STALE : state;
}

static long flush(struct code_writer *writer)
{
	return writer->flush ? writer->flush(writer) : 0;
}

static long apply_stage(struct code_writer *writer, const struct code_change *changes, size_t count,
			enum change_stage stage)
{
	long error = 0;

	for (size_t i = 0; i < count && !error; i++)
		if (changes[i].stage == stage)
			error = writer->write(writer, &changes[i], changes[i].after);

	long flush_error = flush(writer);

	return error ?: flush_error;
}

long transaction_apply(struct code_writer *writer, const struct code_change *changes, size_t count)
{
	unsigned stages_used = 0;
	long error = 0;

	for (size_t i = 0; i < count; i++) {
		if (state_of(writer, &changes[i]) == IS_STALE)
			return -ESTALE;
		stages_used |= 1U << changes[i].stage;
	}
	for (unsigned stage = 0; stage < STAGE_COUNT && !error; stage++)
		if (stages_used >> stage & 1)
			error = apply_stage(writer, changes, count, stage);
	if (error)
		transaction_revert(writer, changes, count);
	return error;
}

/* A thread that stands on an island would run the padding that comes back in its place. */
static long vacate_islands(struct code_writer *writer, const struct code_change *changes,
			   size_t count)
{
	for (size_t i = 0; writer->vacate && i < count; i++)
		if (changes[i].island_jump && state_of(writer, &changes[i]) == HAS_NEW_BYTES)
			writer->vacate(writer, &changes[i]);
	return flush(writer);
}

/* It goes on after a failure, to undo as much as it can. */
static long revert_stage(struct code_writer *writer, const struct code_change *changes,
			 size_t count, enum change_stage stage)
{
	long error = 0;

	for (size_t i = count; i--;)
		if (changes[i].stage == stage && (state_of(writer, &changes[i]) & HAS_NEW_BYTES))
			error = writer->write(writer, &changes[i], changes[i].before) ?: error;
	return flush(writer) ?: error;
}

long transaction_revert(struct code_writer *writer, const struct code_change *changes, size_t count)
{
	long error = vacate_islands(writer, changes, count);

	for (unsigned stage = STAGE_COUNT; stage-- && !error;)
		error = revert_stage(writer, changes, count, stage);
	return error;
}
