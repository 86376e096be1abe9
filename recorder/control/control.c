#include "recorder/control/control.h"

#include <errno.h>
#include <sys/socket.h>

#include "recorder/control/control_socket.h"
#include "recorder/control/steering.h"
#include "recorder/events/rounds.h"
#include "utils/text.h"

#define MOST_WAITING 16
#define LOOK_EVERY_NS (20 * NS_PER_MS)

struct control {
	int fd; /* -1 if there is no socket */
	VEC(int) waiting;
	uint64_t next_look;
	struct steering steering;
};

struct snapshot_order {
	int connection, file;
};

void control_open(struct recorder *recorder)
{
	struct control *control = recorder->control = xcalloc(1, sizeof(*control));

	control->fd = control_listen(recorder->tracees.pool.fd);
	steering_start(&control->steering, recorder);
}

void control_close(struct recorder *recorder)
{
	auto_free struct control *control = take_pointer(recorder->control);

	if (!control)
		return;
	vec_for_each(connection, &control->waiting)
		close(*connection);
	vec_free(&control->waiting);
	cleanup_close(&control->fd);
	steering_free(&control->steering);
}

/* Takes the connection and the error over. */
static void reply(int connection, struct error *err, const char *notice, int fd)
{
	auto_vec struct bytes message = {};

	vec_push(&message, err ? CONTROL_FAILED : CONTROL_DONE);
	text_add(&message, err ? err->message : notice);
	message.count = MIN(message.count, CONTROL_LARGEST_MESSAGE);
	control_send(connection, &message, err ? -1 : fd);
	close(connection);
	error_free(err);
}

static void deliver_snapshot(void *context, struct error *err)
{
	auto_free struct snapshot_order *order = context;

	reply(order->connection, err, "", order->file);
	cleanup_close(&order->file);
}

/* The client chooses the directory and writes to it, so that it does so with its own rights. */
static void take_snapshot(struct recorder *recorder, int connection)
{
	struct snapshot_order *order = xmalloc(sizeof(*order));
	struct store_writer *store = NULL;

	*order = (struct snapshot_order){ connection, -1 };

	struct error *err = recorder->config->ring.size
				    ? store_writer_create_unnamed(&store, &order->file)
				    : error_new("it is not being recorded with --ring; an ordinary "
						"recording can be read while it grows");

	if (err)
		deliver_snapshot(order, err);
	else
		ring_sink_take_snapshot(&recorder->ring_sink, recorder->tracees.now, store,
					deliver_snapshot, order);
}

static void serve(struct control *control, int connection, const struct bytes *message)
{
	struct cursor request = cursor_over(message->items, message->count);
	uint64_t version = cursor_uint(&request, 1), kind = cursor_uint(&request, 1);
	auto_vec struct bytes notices = {};

	if (version != CONTROL_VERSION) {
		reply(connection, error_new("its recorder is another version of calltrail"), "",
		      -1);
	} else if (kind == CONTROL_SNAPSHOT) {
		drain_all(&control->steering.recorder->tracees);
		counters_collect(&control->steering.recorder->tracees);
		take_snapshot(control->steering.recorder, connection);
	} else {
		pid_t pid = (pid_t)cursor_varint(&request);
		struct error *err = steering_apply(&control->steering, pid, request, &notices);

		reply(connection, err, text_string(&notices), -1);
	}
}

static void let_in(struct control *control, int connection)
{
	if (!control_peer_is_trusted(connection, false)) {
		close(connection);
		return;
	}
	if (control->waiting.count == MOST_WAITING) {
		close(control->waiting.items[0]);
		control->waiting.items[0] = control->waiting.items[--control->waiting.count];
	}
	vec_push(&control->waiting, connection);
}

void control_serve(struct recorder *recorder)
{
	struct control *control = recorder->control;
	auto_vec struct bytes message = {};

	if (recorder->tracees.now < control->next_look)
		return;
	control->next_look = recorder->tracees.now + LOOK_EVERY_NS;
	for (int tries = 0; control->fd >= 0 && tries < MOST_WAITING; tries++) {
		int connection = accept4(control->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (connection < 0)
			break;
		let_in(control, connection);
	}
	for (size_t i = control->waiting.count; i-- > 0;) {
		int connection = control->waiting.items[i];
		ssize_t size = control_receive(connection, &message, NULL);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		control->waiting.items[i] = control->waiting.items[--control->waiting.count];
		if (size > 0)
			serve(control, connection, &message);
		else
			close(connection);
	}
}
