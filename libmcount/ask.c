#include "libmcount/ask.h"

#include "libmcount/blocks.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

/* More than the gaps that the loader leaves around a library, which its stubs may need. */
#define ROOM_STEP (256 << 10)

/* In multiples of the longest wait for a recorder that does nothing. */
#define PATIENCE_FOR_PLANNING 20
#define PATIENCE_IN_AN_ORDER 100000

static bool make_room(struct message *message, size_t wanted)
{
	if (wanted <= message->room)
		return true;

	size_t room = align_up(MAX(wanted, 2 * message->room), ROOM_STEP);
	long moved = message->bytes ? kernel_call(SYS_mremap, message->bytes, message->room, room,
						  MREMAP_MAYMOVE)
				    : (long)kernel_allocate(room);

	if (!moved || kernel_failed(moved))
		return false;
	message->bytes = (uint8_t *)moved;
	message->room = room;
	return true;
}

void message_add(struct message *message, const void *data, size_t size)
{
	message->failed |= !make_room(message, message->size + size);
	if (message->failed || !size)
		return;
	memcpy(message->bytes + message->size, data, size);
	message->size += size;
}

void message_free(struct message *message)
{
	if (message->bytes)
		kernel_call(SYS_munmap, message->bytes, message->room);
	*message = (struct message){};
}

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

static bool converse(uint32_t number, struct message *message, struct wait *wait)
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
		message_add(message, block->message,
			    MIN(block->header.piece_size, BLOCK_MESSAGE_ROOM));
	while (!message->failed && message->size < whole_size && take_turns(number, 0, wait));
	return message->size == whole_size;
}

bool ask_recorder(struct message *message, bool is_borrowed)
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
