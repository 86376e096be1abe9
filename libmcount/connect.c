#include "libmcount/connect.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "libmcount/environment.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

static bool dial(long socket, const char *name)
{
	struct sockaddr_un address = { AF_UNIX, "\0" SOCKET_PREFIX };
	size_t size = offsetof(struct sockaddr_un, sun_path) + sizeof(SOCKET_PREFIX);
	long result;

	memcpy((char *)&address + size, name, INVITATION_NAME_SIZE);
	do
		result = kernel_call(SYS_connect, socket, &address, size + INVITATION_NAME_SIZE);
	while (result == -EINTR);
	return !result;
}

/* Anyone may take the name once the recorder has gone, and a plan is as good as code. */
static bool peer_is_trusted(long socket, const char *uid_in_hex)
{
	struct ucred peer = {};
	socklen_t size = sizeof(peer);
	uid_t recorder = 0;

	for (const char *digit = uid_in_hex; *digit; digit++)
		recorder = recorder << 4 | (*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
	if (kernel_call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return false;
	return peer.uid == recorder || peer.uid == 0 || peer.uid == kernel_call(SYS_geteuid);
}

static int greet(long socket, const char *secret, struct welcome *welcome)
{
	struct greeting greeting = { WIRE_VERSION, (uint32_t)kernel_call(SYS_getpid), "" };
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ welcome, sizeof(*welcome) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	long result;
	int pool;

	memcpy(greeting.secret, secret, sizeof(greeting.secret));
	if (kernel_failed(
		    kernel_call(SYS_sendto, socket, &greeting, sizeof(greeting), MSG_NOSIGNAL)))
		return -1;
	do
		result = kernel_call(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
	while (result == -EINTR);
	if (result != sizeof(*welcome) || control.header.cmsg_type != SCM_RIGHTS ||
	    control.header.cmsg_len != CMSG_LEN(sizeof(pool)))
		return -1;
	memcpy(&pool, CMSG_DATA(&control.header), sizeof(pool));
	return pool;
}

int connect_to_recorder(const char *invitation, long socket, struct welcome *welcome)
{
	const char *secret = invitation + INVITATION_NAME_SIZE;
	bool is_connected = socket >= 0;
	int pool = -1;

	if (!is_connected) {
		socket = kernel_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
		if (kernel_failed(socket))
			return -1;
		is_connected = dial(socket, invitation) &&
			       peer_is_trusted(socket, secret + INVITATION_SECRET_SIZE);
	}
	if (is_connected)
		pool = greet(socket, secret, welcome);
	kernel_call(SYS_close, socket);
	environment_set_invitation(invitation);
	return pool;
}
