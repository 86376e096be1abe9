#include "trace/net/reception.h"

#include <inttypes.h>
#include <string.h>

#include "trace/format/store_format.h"
#include "trace/net/transfer.h"
#include "utils/clock.h"
#include "utils/log.h"
#include "utils/memory.h"

#define PIECE_SIZE (64 << 10)

struct reception {
	int socket;
	struct inbox_place place;
	uint64_t size; /* up to the end of the last whole chunk */
	struct reception_progress *progress;
};

static struct error *store(const struct reception *reception, const void *data, size_t size)
{
	for (ssize_t done = 0, written; done < (ssize_t)size; done += written) {
		written = write(reception->place.file, (const char *)data + done,
				size - (size_t)done);
		if (written <= 0)
			return error_errno("cannot write %s", reception->place.name);
	}
	return NULL;
}

static struct error *take(const struct reception *reception, void *data, size_t size)
{
	if (!transfer_receive(reception->socket, data, size))
		return error_new("the connection ended before the recording did");
	*reception->progress = (struct reception_progress){ clock_ns(CLOCK_MONOTONIC), false };
	return NULL;
}

/* Only the frame is checked here. What lies in it is for readers to check, as in any file. */
static struct error *copy_chunk(struct reception *reception, uint64_t most_size, bool *is_last)
{
	static uint8_t piece[PIECE_SIZE];
	struct store_chunk chunk;
	struct error *err = take(reception, &chunk, sizeof(chunk));

	if (err)
		return err;
	if (chunk.magic != STORE_CHUNK_MAGIC || chunk.body_size > STORE_MAX_PART_SIZE)
		return error_new("a chunk is damaged or too large");

	uint64_t left = (uint64_t)chunk.index_size + chunk.body_size;
	uint64_t end = reception->size + sizeof(chunk) + left;

	if (most_size && end > most_size)
		return error_new("the recording has reached --max-size");
	err = store(reception, &chunk, sizeof(chunk));
	for (size_t size; !err && left; left -= size) {
		size = MIN(left, PIECE_SIZE);
		err = take(reception, piece, size) ?: store(reception, piece, size);
	}
	if (!err)
		reception->size = end;
	reception->progress->is_between_chunks = !err;
	*is_last = chunk.type == STORE_END;
	return err;
}

static struct error *copy_recording(struct reception *reception, uint64_t most_size)
{
	struct store_header header;
	struct error *err = take(reception, &header, sizeof(header));

	if (!err && memcmp(header.magic, STORE_MAGIC, sizeof(header.magic)) != 0)
		err = error_new("what was sent is not a recording");
	err = err ?: store(reception, &header, sizeof(header));
	reception->size = err ? 0 : sizeof(header);
	for (bool is_last = false; !err && !is_last;)
		err = copy_chunk(reception, most_size, &is_last);

	/* Readers ignore a partial chunk, so a failure here does no harm. */
	(void)!ftruncate(reception->place.file, (off_t)reception->size);
	return err;
}

void reception_refuse(int socket, struct error *err)
{
	auto_free char *peer = transfer_address(socket, true);

	transfer_answer(socket, err);
	log_notice("refused %s: %s", peer, err->message);
	error_free(err);
}

bool reception_run(int socket, uint64_t most_size, struct inbox_place *place,
		   struct reception_progress *progress)
{
	auto_free char *peer = transfer_address(socket, true);
	char wanted[TRANSFER_NAME_SIZE];
	struct error *err = transfer_take_greeting(socket, wanted);

	*place = (struct inbox_place){ NULL, -1, -1 };
	err = err ?: inbox_take_place(wanted, place);
	if (err) {
		reception_refuse(socket, err);
		return false;
	}
	log_notice("%s: receiving from %s", place->name, peer);
	transfer_answer(socket, NULL);

	struct reception reception = { socket, *place, 0, progress };

	err = copy_recording(&reception, most_size);
	log_notice("%s: stored %" PRIu64 " bytes%s%s", place->name, reception.size,
		   err ? ", cut short: " : "", err ? err->message : "");
	transfer_answer(socket, err);
	error_free(err);
	if (!reception.size) {
		unlinkat(place->directory, STORE_FILE_NAME, 0);
		rmdir(place->name);
	}
	return reception.size;
}
