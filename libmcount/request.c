#include "libmcount/request.h"

#include "libmcount/blocks.h"
#include "libmcount/freestanding.h"

/* Values of a wait's limit_factor. */
#define FACTOR_FOR_PLANNING 20
#define FACTOR_IN_AN_ORDER 100000

static bool exchange_piece(uint32_t number, size_t piece_size, struct wait *wait)
{
	struct block_header *header = &blocks_at(number)->header;

	header->piece_size = (uint32_t)piece_size;
	shared_store(&header->turn, TURN_RECORDER);
	blocks_announce(number);
	while (shared_load(&header->turn) != TURN_PROGRAM) {
		if (!blocks_have_reader())
			return false;
		if (blocks_sleep_on(&header->turn, TURN_RECORDER, wait))
			continue;
		if (wait->limit_factor > 1 || !shared_load(&header->is_taken_up))
			return shared_load(&header->turn) == TURN_PROGRAM;
		wait->limit_factor = FACTOR_FOR_PLANNING;
	}
	return true;
}

static bool exchange_message(uint32_t number, struct buffer *message, struct wait *wait)
{
	struct block *block = blocks_at(number);

	block->header.whole_size = message->size;
	for (size_t sent = 0, size; sent < message->size; sent += size) {
		size = MIN(message->size - sent, BLOCK_MESSAGE_ROOM);
		memcpy(block->message, message->bytes + sent, size);
		if (!exchange_piece(number, size, wait))
			return false;
	}

	size_t whole_size = block->header.whole_size;

	message->size = 0;
	do
		buffer_add(message, block->message,
			   MIN(block->header.piece_size, BLOCK_MESSAGE_ROOM));
	while (!message->failed && message->size < whole_size && exchange_piece(number, 0, wait));
	return message->size == whole_size;
}

bool request_send(struct buffer *message, bool is_borrowed)
{
	struct wait wait = { .limit_factor = is_borrowed ? FACTOR_IN_AN_ORDER : 1 };
	uint32_t number;

	if (message->failed || !blocks_have_reader())
		return false;
	while (!(number = blocks_take()))
		if (!blocks_wait(&wait))
			return false;
	blocks_fill_header(&blocks_at(number)->header, BLOCK_MESSAGE);

	bool answered = exchange_message(number, message, &wait);

	shared_store(&blocks_at(number)->header.turn, TURN_OVER);
	blocks_announce(number);
	return answered;
}
