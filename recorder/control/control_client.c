#include "recorder/control/control_client.h"

#include <errno.h>

#include "recorder/control/change.h"
#include "recorder/control/control_socket.h"
#include "recorder/sinks/directory.h"
#include "utils/log.h"
#include "utils/text.h"

static struct bytes begin_request(enum control_kind kind)
{
	struct bytes request = {};

	vec_push(&request, CONTROL_VERSION);
	vec_push(&request, kind);
	return request;
}

static struct error *ask(pid_t pid, int connection, const struct bytes *request, int *fd)
{
	auto_vec struct bytes reply = {};

	if (request->count > CONTROL_LARGEST_MESSAGE)
		return error_new("these options are too long to send");
	if (!control_peer_is_trusted(connection, true) || !control_send(connection, request, -1) ||
	    control_receive(connection, &reply, fd) <= 0)
		return error_new("the recorder of process %d does not answer: it has ended, or is "
				 "another user's",
				 pid);

	bool has_failed = reply.items[0] != CONTROL_DONE;
	char *text = text_string(&reply) + 1;

	if (has_failed)
		return error_new("process %d: %s", pid, text);
	while (text && *text)
		log_notice("%s", strsep(&text, "\n"));
	return NULL;
}

static bool asks_for_recording(const struct recorder_config *config)
{
	return config->duration_ns || config->ring.size || config->most_size ||
	       config->arguments.automatic || config->arguments.arguments.count ||
	       config->arguments.results.count || config->arguments.watches.count;
}

static struct error *change_one(const struct recorder_config *config, pid_t pid, bool wants_calls,
				bool *is_traced)
{
	const struct change change = { config->filter, config->selection };
	auto_free char *description = change_describe(&change);
	auto_close int connection = control_connect(pid);
	auto_vec struct bytes request = begin_request(CONTROL_CHANGE);

	*is_traced = connection >= 0;
	if (!*is_traced)
		return NULL;
	bytes_add_varint(&request, (uint64_t)pid);
	change_encode(&change, &request);
	if (!*description || wants_calls || asks_for_recording(config))
		return error_new("calltrail is tracing process %d already; `calltrail -p %d` with "
				 "--trace -D -t -F -N -C -T -P or -U changes what it records",
				 pid, pid);
	return ask(pid, connection, &request, NULL);
}

struct error *control_change(const struct recorder_config *config, bool wants_calls,
			     bool *is_traced)
{
	struct error *err = change_one(config, config->pids.items[0], wants_calls, is_traced);

	for (size_t i = 1; !err && *is_traced && i < config->pids.count; i++) {
		bool is_too;

		err = change_one(config, config->pids.items[i], wants_calls, &is_too);
		if (!is_too)
			err = error_new(
				"calltrail is tracing process %d already, but not process %d",
				config->pids.items[0], config->pids.items[i]);
	}
	return err;
}

struct error *control_snapshot(pid_t pid, const char *directory)
{
	auto_close int connection = control_connect(pid);
	int cause = errno;
	auto_vec struct bytes request = begin_request(CONTROL_SNAPSHOT);
	auto_close int file = -1;
	struct store_writer *store;

	if (connection < 0 && cause == ENOENT)
		return error_new("there is no process %d", pid);
	if (connection < 0 && cause == EACCES)
		return error_new("process %d is another user's", pid);
	if (connection < 0)
		return error_new(
			"calltrail is not tracing process %d; start with `calltrail record "
			"--ring 64M -p %d`",
			pid, pid);

	struct error *err = ask(pid, connection, &request, &file);

	err = err ?: directory_start_recording(directory, &store);
	if (err)
		return err;
	store_writer_add_file(store, file);
	return store_writer_close(store);
}
