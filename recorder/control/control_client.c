#include "recorder/control/control_client.h"

#include <errno.h>
#include <inttypes.h>

#include "recorder/control/control_socket.h"
#include "recorder/directory.h"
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

static PRINTF_LIKE(2, 3) void add_word(struct bytes *request, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *word = xvasprintf(format, args);

	va_end(args);
	bytes_add_string(request, word);
}

static void add_options(struct bytes *request, const struct record_args *args)
{
	const struct filter_options *filter = &args->filter;

	vec_for_each(item, &filter->items) {
		add_word(request, "-%c", item->option);
		add_word(request, "%s", item->text);
	}
	vec_for_each(use, &args->selection) {
		add_word(request, "-%c", use->letter);
		add_word(request, "%s", use->value);
	}
	if (filter->style.syntax == PATTERN_GLOB)
		add_word(request, "--match=glob");
	if (filter->depth)
		add_word(request, "-D%u", filter->depth);
	if (filter->has_time_option)
		add_word(request, "-t%" PRIu64 "ns", filter->time_ns);
	if (filter->size)
		add_word(request, "-Z%" PRIu64, filter->size);
	if (filter->has_trace_option)
		add_word(request, "--trace=%s", filter->starts_off ? "off" : "on");
}

static bool asks_for_recording(const struct record_args *args)
{
	return args->relay || args->duration_ns || args->flight.ring_size ||
	       args->flight.most_size || args->script.path || args->arguments.automatic ||
	       args->arguments.arguments.count || args->arguments.results.count ||
	       args->arguments.watches.count;
}

struct error *control_change(pid_t pid, const struct record_args *args, bool *is_traced)
{
	auto_close int connection = control_connect(pid);
	auto_vec struct bytes request = begin_request(CONTROL_CHANGE);

	*is_traced = connection >= 0;
	if (!*is_traced)
		return NULL;
	bytes_add_varint(&request, (uint64_t)pid);

	size_t bare_size = request.count;

	add_options(&request, args);
	if (request.count == bare_size || asks_for_recording(args))
		return error_new("calltrail is tracing process %d already; `calltrail -p %d` with "
				 "--trace -D -t -F -N -C -T -P or -U changes what it records",
				 pid, pid);
	return ask(pid, connection, &request, NULL);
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
