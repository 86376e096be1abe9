/*
 * The input is a recording, and its last byte picks a view. Checksums are put right first, so that
 * what lies behind them is reached.
 */
#include <zlib.h>

#include "analysis/walk.h"
#include "trace/format/store_format.h"
#include "utils/cursor.h"
#include "views.h"

static void mend_checksums(uint8_t *file, size_t size)
{
	struct cursor rest = cursor_over(file, size);
	struct store_chunk header;

	cursor_take(&rest, sizeof(struct store_header));
	for (uint8_t *at;
	     at = file + size - cursor_left(&rest), cursor_copy(&rest, &header, sizeof(header));) {
		const uint8_t *index = cursor_take(&rest, header.index_size);
		const uint8_t *body = cursor_take(&rest, header.body_size);

		if (rest.failed)
			return;
		header.body_checksum = (uint32_t)crc32(0, body, header.body_size);
		header.index_checksum = (uint32_t)crc32(
			crc32(0, (Bytef *)&header, offsetof(struct store_chunk, index_checksum)),
			index, header.index_size);
		memcpy(at, &header, sizeof(header));
	}
}

static bool check_step(void *context, const struct step *step)
{
	const struct recording *recording = context;

	if (step->kind <= STEP_EXIT && step->id >= recording->catalog.functions.count)
		abort();
	return true;
}

/* The views do this only to a recording far larger than any input. */
static void walk_in_pieces(const char *path)
{
	auto_recording struct recording *recording = NULL;

	error_free(recording_open(path, &(struct recording_options){}, &recording));
	if (recording)
		walk_in_parallel(recording, &(struct walk_options){}, check_step,
				 (void *[]){ recording, recording }, 2);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	return mutate_with_view(data, size, room, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	auto_free uint8_t *file = memcpy(xmalloc(size), data, size);

	mend_checksums(file, size - 1);

	auto_close int fd = file_in_memory(file, size - 1);
	auto_free char *path = path_of_descriptor(fd);

	if (data[size - 1] >= 224)
		walk_in_pieces(path);
	else
		view_somehow(path, data[size - 1]);
	return 0;
}
