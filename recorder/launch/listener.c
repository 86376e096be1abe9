#include "recorder/launch/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

static void signal_input(int fd)
{
	fcntl(fd, F_SETOWN, getpid());
	fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

static bool make_invitation(char *invitation)
{
	uint8_t noise[(INVITATION_NAME_SIZE + INVITATION_SECRET_SIZE) / 2];

	if (getrandom(noise, sizeof(noise), 0) != sizeof(noise))
		return false;
	for (size_t i = 0; i < sizeof(noise); i++)
		snprintf(invitation + 2 * i, 3, "%02x", noise[i]);
	snprintf(invitation + 2 * sizeof(noise), INVITATION_UID_SIZE + 1, "%08x", geteuid());
	return true;
}

struct error *listener_open(struct listener *listener)
{
	struct sockaddr_un address = { AF_UNIX, "\0" SOCKET_PREFIX };
	size_t size = offsetof(struct sockaddr_un, sun_path) + sizeof(SOCKET_PREFIX);

	*listener = (struct listener){ .fd = -1 };
	if (!make_invitation(listener->invitation))
		return error_errno("cannot get random numbers");
	memcpy((char *)&address + size, listener->invitation, INVITATION_NAME_SIZE);
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0 ||
	    bind(listener->fd, (struct sockaddr *)&address,
		 (socklen_t)(size + INVITATION_NAME_SIZE)) ||
	    listen(listener->fd, SOMAXCONN))
		return error_errno(
			"cannot make the socket at which the program finds the recorder");
	return NULL;
}

void listener_close(struct listener *listener)
{
	vec_for_each(fd, &listener->waiting)
		close(*fd);
	vec_free(&listener->waiting);
	cleanup_close(&listener->fd);
	listener->fd = -1;
}

void listener_listen(const struct listener *listener)
{
	signal_input(listener->fd);
}

static bool find_peer(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);

	/* A program that root started may have become anyone. */
	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) &&
	       (peer->uid == geteuid() || peer->uid == 0 || geteuid() == 0);
}

static bool knows_secret(const struct listener *listener, const struct greeting *greeting)
{
	unsigned difference = 0;

	for (size_t i = 0; i < INVITATION_SECRET_SIZE; i++)
		difference |= (uint8_t)(greeting->secret[i] ^
					listener->invitation[INVITATION_NAME_SIZE + i]);
	return !difference;
}

void listener_adopt(struct listener *listener, int fd)
{
	signal_input(fd);
	vec_push(&listener->waiting, fd);
}

bool listener_next(struct listener *listener, struct client *out)
{
	for (int fd;
	     listener->fd >= 0 && (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
		listener_adopt(listener, fd);
	for (size_t i = listener->waiting.count; i--;) {
		int fd = listener->waiting.items[i];
		struct greeting greeting;
		struct ucred peer;
		ssize_t size = recv(fd, &greeting, sizeof(greeting), MSG_DONTWAIT);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		listener->waiting.items[i] = listener->waiting.items[--listener->waiting.count];
		if (size == sizeof(greeting) && knows_secret(listener, &greeting) &&
		    find_peer(fd, &peer)) {
			*out = (struct client){ fd, peer.pid, greeting.pid, greeting.version };
			return true;
		}
		close(fd);
	}
	return false;
}

bool listener_welcome(const struct client *client, const struct welcome *welcome, int pool_fd)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)welcome, sizeof(*welcome) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &pool_fd, sizeof(pool_fd));
	return sendmsg(client->fd, &message, MSG_NOSIGNAL) == sizeof(*welcome);
}
