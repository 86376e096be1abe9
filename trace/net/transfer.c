#include "trace/net/transfer.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>

#include "utils/text.h"

#define GREETING_MAGIC "calltrail send 1"
#define LONGEST_ANSWER 512
#define TIMEOUT_SECONDS 30
#define PROBE_SECONDS 20

struct greeting {
	char magic[sizeof(GREETING_MAGIC) - 1];
	char name[TRANSFER_NAME_SIZE];
};

static void set_option(int socket, int level, int option, int value)
{
	setsockopt(socket, level, option, &value, sizeof(value));
}

/* A signal would restart the socket's own timeout, and the recorder gets many. */
static bool await(int socket, short events)
{
	struct pollfd wanted = { socket, events, 0 };
	time_t deadline = time(NULL) + TIMEOUT_SECONDS;

	while (time(NULL) < deadline)
		if (poll(&wanted, 1, 1000) > 0)
			return true;
	errno = ETIMEDOUT;
	return false;
}

bool transfer_send(int socket, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = send(socket, (const char *)data + done, size - done,
				    MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EAGAIN || !await(socket, POLLOUT))
			return false;
	}
	return true;
}

bool transfer_receive(int socket, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(recv(socket, (char *)data + done, size - done, 0));

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

static struct error *take_answer(int socket)
{
	char line[LONGEST_ANSWER];

	for (int size = 0; size < LONGEST_ANSWER; size++) {
		if (!await(socket, POLLIN))
			return error_new("there is no answer");
		if (!transfer_receive(socket, &line[size], 1))
			return error_new("the other end closed the connection");
		if (line[size] == '\n')
			return size ? error_new("it says: %.*s", size, line) : NULL;
	}
	return error_new("the other end is not `calltrail recv`");
}

struct error *transfer_explain(int socket)
{
	if (errno == ETIMEDOUT)
		return error_new("nothing has got through for %d s", TIMEOUT_SECONDS);
	return take_answer(socket) ?: error_new("the connection is lost");
}

struct error *transfer_finish(int socket)
{
	shutdown(socket, SHUT_WR);
	return take_answer(socket);
}

static bool connect_to(int socket, const struct addrinfo *address)
{
	int failure = 0;
	socklen_t size = sizeof(failure);

	set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
	if (connect(socket, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS)
		return false;
	if (!await(socket, POLLOUT) || getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &size))
		return false;
	errno = failure;
	return !failure;
}

/* A quiet program may send nothing for days, so only probes can tell that its machine has gone. */
static bool listen_on(int socket, const struct addrinfo *address)
{
	set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_SECONDS);
	set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS);
	return !bind(socket, address->ai_addr, address->ai_addrlen) && !listen(socket, SOMAXCONN);
}

/* Takes the first of the host's addresses that works. */
static struct error *open_socket(const char *host, const char *port, bool listens, int *out)
{
	const struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found;
	int status = getaddrinfo(host, port, &wanted, &found), cause = 0;

	if (status)
		return error_new("%s", gai_strerror(status));
	*out = -1;
	for (const struct addrinfo *each = found; each && *out < 0; each = each->ai_next) {
		int fd = socket(each->ai_family,
				SOCK_STREAM | SOCK_CLOEXEC | (listens ? 0 : SOCK_NONBLOCK), 0);

		if (fd >= 0 && (listens ? listen_on : connect_to)(fd, each)) {
			*out = fd;
		} else {
			cause = errno;
			cleanup_close(&fd);
		}
	}
	freeaddrinfo(found);
	if (*out >= 0)
		return NULL;
	return error_new("%s%s", strerror(cause),
			 cause == ECONNREFUSED ? "; start `calltrail recv` there" : "");
}

struct error *transfer_connect(const char *host, const char *port, const char *name, int *out)
{
	struct greeting greeting = { .name = "" };
	int fd = -1;
	struct error *err = open_socket(host, port, false, &fd);

	memcpy(greeting.magic, GREETING_MAGIC, sizeof(greeting.magic));
	snprintf(greeting.name, sizeof(greeting.name), "%s", name);
	if (!err)
		err = transfer_send(fd, &greeting, sizeof(greeting)) ? take_answer(fd)
								     : transfer_explain(fd);
	if (err) {
		cleanup_close(&fd);
		return error_wrap(err, "cannot send to %s, port %s", host, port);
	}
	*out = fd;
	return NULL;
}

struct error *transfer_listen(const char *address, const char *port, int *out)
{
	struct error *err = open_socket(address, port, true, out);

	return err ? error_wrap(err, "cannot listen on %s, port %s", address, port) : NULL;
}

char *transfer_address(int socket, bool of_peer)
{
	struct sockaddr_storage storage;
	struct sockaddr *address = (struct sockaddr *)&storage;
	socklen_t size = sizeof(storage);
	char host[NI_MAXHOST], port[NI_MAXSERV];

	if ((of_peer ? getpeername(socket, address, &size) : getsockname(socket, address, &size)) ||
	    getnameinfo(address, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV))
		return xstrdup("an unknown address");
	return xasprintf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

/* The whole of it must come in time, however slowly it trickles in. */
static bool receive_promptly(int socket, void *data, size_t size)
{
	set_option(socket, SOL_SOCKET, SO_RCVLOWAT, (int)size);

	bool is_there = await(socket, POLLIN);

	set_option(socket, SOL_SOCKET, SO_RCVLOWAT, 1);
	return is_there && recv(socket, data, size, MSG_DONTWAIT) == (ssize_t)size;
}

struct error *transfer_take_greeting(int socket, char name[TRANSFER_NAME_SIZE])
{
	char magic[sizeof(GREETING_MAGIC) - 1];

	if (!receive_promptly(socket, magic, sizeof(magic)) ||
	    memcmp(magic, GREETING_MAGIC, sizeof(magic)) != 0 ||
	    !receive_promptly(socket, name, TRANSFER_NAME_SIZE))
		return error_new("the sender is not `calltrail record --host`, or is of another "
				 "version");
	name[TRANSFER_NAME_SIZE - 1] = '\0';
	return NULL;
}

void transfer_answer(int socket, const struct error *failure)
{
	auto_free char *reason = text_escaped(failure ? failure->message : "");
	auto_free char *line = xasprintf("%.*s\n", LONGEST_ANSWER - 1, reason);

	transfer_send(socket, line, strlen(line));
}
