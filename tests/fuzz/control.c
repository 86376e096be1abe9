/*
 * The input is requests to a recorder's control socket, with two newlines between them and a
 * newline for each NUL. The recorder is this process and traces none, so no request can touch one.
 */
#include <sys/socket.h>

#include "fuzz.h"
#include "recorder/control/control.h"
#include "recorder/control/control_socket.h"

#define LARGEST_INPUT 512

static void ask(struct recorder *recorder, const uint8_t *data, size_t size)
{
	static uint64_t now; /* the socket is not looked at again until time has passed */
	auto_close int connection = control_connect(getpid());
	auto_vec struct bytes message = {};
	int fd;

	bytes_add(&message, data, size);
	vec_for_each(byte, &message)
		*byte = *byte == '\n' ? '\0' : *byte;
	if (!control_send(connection, &message, -1))
		abort();
	recorder->tracees.now = now += NS_PER_SECOND;
	control_serve(recorder);
	if (control_receive(connection, &message, &fd) <= 0 || message.items[0] > CONTROL_FAILED ||
	    fd >= 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + MIN(size, LARGEST_INPUT);
	const struct recorder_config config = {};
	struct store_writer *store;
	struct recorder *recorder;

	if (recorder_new(&config, &recorder) || store_writer_create_void(&store) ||
	    recorder_add_sinks(recorder, store, "", &(struct sinks){}))
		abort();
	control_open(recorder);
	while (data < end) {
		const uint8_t *gap = memmem(data, (size_t)(end - data), "\n\n\n", 3);

		ask(recorder, data, (size_t)((gap ? gap + 1 : end) - data));
		data = gap ? gap + 3 : end;
	}
	control_close(recorder);
	if (recorder_close_store(recorder))
		abort();
	recorder_free(recorder);
	return 0;
}
