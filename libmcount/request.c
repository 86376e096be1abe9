#include "libmcount/request.h"

#include "libmcount/blocks.h"
#include "libmcount/freestanding.h"

/* In multiples of the longest wait for a recorder that does nothing. */
#define PATIENCE_FOR_PLANNING 20
#define PATIENCE_IN_AN_ORDER 100000

static bool take_turns(uint32_t number, size_t piece_size, struct wait *wait)
{
	struct block_header *header = &blocks_at(number)->header;

	header->piece_size = (uint32_t)piece_size;
	shared_store(&header->turn, TURN_RECORDER);
	blocks_announce(number);
	while (shared_load(&header->turn) != TURN_PROGRAM) {
		if (!blocks_are_read())
			return false;
		if (blocks_sleep_on(&header->turn, TURN_RECORDER, wait))
			continue;
		if (wait->patience > 1 || !shared_load(&header->is_taken_up))
			return shared_load(&header->turn) == TURN_PROGRAM;
		wait->patience = PATIENCE_FOR_PLANNING;
	}
	return true;
}

static bool converse(uint32_t number, struct buffer *message, struct wait *wait)
{
	struct block *block = blocks_at(number);

	block->header.whole_size = message->size;
	for (size_t sent = 0, size; sent < message->size; sent += size) {
		size = MIN(message->size - sent, BLOCK_MESSAGE_ROOM);
		memcpy(block->message, message->bytes + sent, size);
		if (!take_turns(number, size, wait))
			return false;
	}

	size_t whole_size = block->header.whole_size;

	message->size = 0;
	do
		buffer_add(message, block->message,
			   MIN(block->header.piece_size, BLOCK_MESSAGE_ROOM));
	while (!message->failed && message->size < whole_size && take_turns(number, 0, wait));
	return message->size == whole_size;
}

bool request_send(struct buffer *message, bool is_borrowed)
{
	struct wait wait = { .patience = is_borrowed ? PATIENCE_IN_AN_ORDER : 1 };
	uint32_t number;

	if (message->failed || !blocks_are_read())
		return false;
	while (!(number = blocks_take()))
		if (!blocks_wait(&wait))
			return false;
	blocks_sign(&blocks_at(number)->header, BLOCK_MESSAGE);

	bool answered = converse(number, message, &wait);

	shared_store(&blocks_at(number)->header.turn, TURN_OVER);
	blocks_announce(number);
	return answered;
}
