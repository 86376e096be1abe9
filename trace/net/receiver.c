#include "trace/net/receiver.h"

#include <inttypes.h>
#include <string.h>

#include "trace/format/store_format.h"
#include "trace/net/transfer.h"
#include "utils/clock.h"
#include "utils/log.h"
#include "utils/memory.h"

#define PIECE_SIZE (64 << 10)

struct receiver {
	int socket;
	struct destination destination;
	uint64_t size; /* up to the end of the last whole chunk */
	struct receiver_progress *progress;
};

static struct error *store(const struct receiver *receiver, const void *data, size_t size)
{
	for (ssize_t done = 0, written; done < (ssize_t)size; done += written) {
		written = write(receiver->destination.file, (const char *)data + done,
				size - (size_t)done);
		if (written <= 0)
			return error_errno("cannot write %s", receiver->destination.name);
	}
	return NULL;
}

static struct error *take(const struct receiver *receiver, void *data, size_t size)
{
	if (!transfer_receive(receiver->socket, data, size))
		return error_new("the connection ended before the recording did");
	*receiver->progress = (struct receiver_progress){ clock_ns(CLOCK_MONOTONIC), false };
	return NULL;
}

/* Only the frame is checked here. What lies in it is for readers to check, as in any file. */
static struct error *copy_chunk(struct receiver *receiver, uint64_t most_size, bool *is_last)
{
	static uint8_t piece[PIECE_SIZE];
	struct store_chunk chunk;
	struct error *err = take(receiver, &chunk, sizeof(chunk));

	if (err)
		return err;
	if (chunk.magic != STORE_CHUNK_MAGIC || chunk.body_size > STORE_MAX_PART_SIZE)
		return error_new("a chunk is damaged or too large");

	uint64_t left = (uint64_t)chunk.index_size + chunk.body_size;
	uint64_t end = receiver->size + sizeof(chunk) + left;

	if (most_size && end > most_size)
		return error_new("the recording has reached --max-size");
	err = store(receiver, &chunk, sizeof(chunk));
	for (size_t size; !err && left; left -= size) {
		size = MIN(left, PIECE_SIZE);
		err = take(receiver, piece, size) ?: store(receiver, piece, size);
	}
	if (!err)
		receiver->size = end;
	receiver->progress->is_between_chunks = !err;
	*is_last = chunk.type == STORE_END;
	return err;
}

static struct error *copy_recording(struct receiver *receiver, uint64_t most_size)
{
	struct store_header header;
	struct error *err = take(receiver, &header, sizeof(header));

	if (!err && memcmp(header.magic, STORE_MAGIC, sizeof(header.magic)) != 0)
		err = error_new("what was sent is not a recording");
	err = err ?: store(receiver, &header, sizeof(header));
	receiver->size = err ? 0 : sizeof(header);
	for (bool is_last = false; !err && !is_last;)
		err = copy_chunk(receiver, most_size, &is_last);

	/* Readers ignore a partial chunk, so a failure here does no harm. */
	(void)!ftruncate(receiver->destination.file, (off_t)receiver->size);
	return err;
}

void receiver_refuse(int socket, struct error *err)
{
	auto_free char *peer = transfer_address(socket, true);

	transfer_answer(socket, err);
	log_notice("refused %s: %s", peer, err->message);
	error_free(err);
}

bool receiver_run(int socket, uint64_t most_size, struct destination *destination,
		  struct receiver_progress *progress)
{
	auto_free char *peer = transfer_address(socket, true);
	char wanted[TRANSFER_NAME_SIZE];
	struct error *err = transfer_take_greeting(socket, wanted);

	*destination = (struct destination){ NULL, -1, -1 };
	err = err ?: destination_create(wanted, destination);
	if (err) {
		receiver_refuse(socket, err);
		return false;
	}
	log_notice("%s: receiving from %s", destination->name, peer);
	transfer_answer(socket, NULL);

	struct receiver receiver = { socket, *destination, 0, progress };

	err = copy_recording(&receiver, most_size);
	log_notice("%s: stored %" PRIu64 " bytes%s%s", destination->name, receiver.size,
		   err ? ", cut short: " : "", err ? err->message : "");
	transfer_answer(socket, err);
	error_free(err);
	if (!receiver.size) {
		unlinkat(destination->directory, STORE_FILE_NAME, 0);
		rmdir(destination->name);
	}
	return receiver.size;
}
