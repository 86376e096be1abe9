/*
 * The input is what a sender sends to `recv`, and then a byte of --max-size. All that is stored
 * must be a start of it, in one new folder, and the answers must be lines.
 */
#include <sys/socket.h>
#include <sys/stat.h>

#include "fuzz.h"
#include "trace/format/store_format.h"
#include "trace/net/receiver.h"
#include "trace/net/transfer.h"
#include "utils/file.h"

#define GREETING_SIZE (16 + TRANSFER_NAME_SIZE)
#define LARGEST_INPUT (32 << 10) /* a socket takes that much without a reader */

static void check_stored(const struct destination *place, const uint8_t *sent, size_t size,
			 uint64_t most_size)
{
	auto_close int fd = openat(place->directory, STORE_FILE_NAME, O_RDONLY | O_CLOEXEC);
	auto_vec struct bytes stored = {};

	if (strchr(".-", place->name[0]) || strchr(place->name, '/') ||
	    file_read_more(fd, &stored, LARGEST_INPUT) < (ssize_t)sizeof(struct store_header) ||
	    stored.count > size || memcmp(stored.items, sent, stored.count) != 0 ||
	    (most_size && stored.count > most_size))
		abort();
}

static void check_answers(int socket, bool is_stored)
{
	auto_vec struct bytes answers = {};
	size_t lines = 0;

	file_read_more(socket, &answers, LARGEST_INPUT);
	vec_for_each(byte, &answers)
		lines += *byte == '\n';
	if (!lines || lines > 2 || vec_last(&answers) != '\n' ||
	    (is_stored && answers.items[0] != '\n'))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct destination place;
	int ends[2];

	if (!size-- || size > LARGEST_INPUT)
		return 0;
	if (mkdir(scratch_path("received"), 0700) || chdir(scratch_path("received")) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ||
	    write(ends[0], data, size) != (ssize_t)size || shutdown(ends[0], SHUT_WR))
		abort();

	uint64_t most_size = data[size] * sizeof(struct store_header);
	bool is_stored = receiver_run(ends[1], most_size, &place, &(struct receiver_progress){});

	check_answers(ends[0], is_stored);
	if (is_stored) {
		check_stored(&place, data + GREETING_SIZE, size - GREETING_SIZE, most_size);
		remove_tree(place.name);
	}
	cleanup_close(&place.file);
	cleanup_close(&place.directory);
	free(place.name);
	close(ends[0]);
	close(ends[1]);

	/* This fails if anything else was left. */
	if (rmdir(scratch_path("received")))
		abort();
	return 0;
}
