#include "recorder/control/control_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "binary/process/process.h"
#include "recorder/events/shared_pool.h"
#include "utils/text.h"

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static socklen_t name_socket(struct sockaddr_un *address, unsigned long long inode)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 +
			   (size_t)snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
					    "calltrail-control-%llu", inode));
}

int control_listen(int pool_fd)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	struct stat pool;

	if (fd >= 0 && !fstat(pool_fd, &pool) &&
	    !bind(fd, (struct sockaddr *)&address, name_socket(&address, pool.st_ino)) &&
	    !listen(fd, SOMAXCONN))
		return fd;
	cleanup_close(&fd);
	return -1;
}

static int connect_to(unsigned long long inode)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	if (fd >= 0 && !connect(fd, (struct sockaddr *)&address, name_socket(&address, inode)))
		return fd;
	cleanup_close(&fd);
	return -1;
}

/* The pool of a recorder that was killed may still be mapped, before that of a later one. */
int control_connect(pid_t traced)
{
	auto_cleanup(process_maps_free) struct process_maps maps;
	struct error *err = process_maps_read(traced, &maps);
	int cause = err ? err->code ?: ENOENT : ENOTCONN;
	int fd = -1;

	error_free(err);
	vec_for_each(range, &maps.ranges)
		if (fd < 0 && text_starts_with(range->path, "/memfd:" SHARED_POOL_NAME " "))
			fd = connect_to(range->inode);
	errno = cause;
	return fd;
}

bool control_peer_is_trusted(int connection, bool is_client)
{
	struct ucred peer;

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer,
			   &(socklen_t){ sizeof(peer) }) &&
	       (peer.uid == geteuid() || peer.uid == 0 || (is_client && geteuid() == 0));
}

bool control_send(int connection, const struct bytes *message, int fd)
{
	union descriptor_room room = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
						   .cmsg_level = SOL_SOCKET,
						   .cmsg_type = SCM_RIGHTS } };
	struct msghdr header = { .msg_iov = &(struct iovec){ message->items, message->count },
				 .msg_iovlen = 1,
				 .msg_control = fd < 0 ? NULL : &room,
				 .msg_controllen = fd < 0 ? 0 : sizeof(room) };

	memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
	return sendmsg(connection, &header, MSG_NOSIGNAL) == (ssize_t)message->count;
}

ssize_t control_receive(int connection, struct bytes *message, int *fd)
{
	union descriptor_room room = {};

	vec_reserve(message, CONTROL_LARGEST_MESSAGE);

	struct msghdr header = { .msg_iov =
					 &(struct iovec){ message->items, CONTROL_LARGEST_MESSAGE },
				 .msg_iovlen = 1,
				 .msg_control = fd ? &room : NULL,
				 .msg_controllen = fd ? CMSG_LEN(sizeof(int)) : 0 };
	ssize_t size = recvmsg(connection, &header, MSG_CMSG_CLOEXEC);

	message->count = (size_t)MAX(size, 0);
	if (fd)
		*fd = -1;
	if (fd && size >= 0 && room.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&room.header), sizeof(*fd));
	return size;
}
