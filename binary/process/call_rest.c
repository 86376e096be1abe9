#include "binary/process/call_rest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "utils/clock.h"

#define NONE (-1)
#define LONGEST_TRANSFER 0x7ffff000 /* the kernel does no more in one call */
#define MEMORY_DEVICES 1            /* the major number of /dev/zero and /dev/urandom */
#define URING_TIMEOUT_FLAGS 0x68
#define URING_HAS_RELATIVE_TIMEOUT 0x08
#define URING_TIMEOUT_WORD 2

enum buffer_form {
	BUFFER_NONE,   /* it transfers all or nothing */
	BUFFER_PLAIN,  /* an address, and then a size */
	BUFFER_VECTOR, /* an array of struct iovec, and then their count */
	BUFFER_MESSAGE,
	BUFFER_MESSAGES, /* an array of struct mmsghdr, and then their count */
	BUFFER_FILE,     /* only a size: the kernel keeps the position */
	BUFFER_EVENTS,   /* the least and the most to wait for, and then an array */
};

/* The numbers are those of arguments, from 0. */
static const struct transfer {
	uint16_t number;
	int8_t file, buffer, flags;
	uint8_t form;
	bool is_input;
} transfers[] = {
	{ SYS_write, 0, 1, NONE, BUFFER_PLAIN, false },
	{ SYS_writev, 0, 1, NONE, BUFFER_VECTOR, false },
	{ SYS_pwritev2, 0, 1, NONE, BUFFER_VECTOR, false },
	{ SYS_sendto, 0, 1, 3, BUFFER_PLAIN, false },
	{ SYS_sendmsg, 0, 1, 2, BUFFER_MESSAGE, false },
	{ SYS_sendmmsg, 0, 1, 3, BUFFER_MESSAGES, false },
	{ SYS_sendfile, 0, 3, NONE, BUFFER_FILE, false },
	{ SYS_splice, 2, 4, NONE, BUFFER_FILE, false },
	{ SYS_connect, 0, NONE, NONE, BUFFER_NONE, false },
	{ SYS_read, 0, 1, NONE, BUFFER_PLAIN, true },
	{ SYS_readv, 0, 1, NONE, BUFFER_VECTOR, true },
	{ SYS_preadv2, 0, 1, NONE, BUFFER_VECTOR, true },
	{ SYS_recvfrom, 0, 1, 3, BUFFER_PLAIN, true },
	{ SYS_recvmsg, 0, 1, 2, BUFFER_MESSAGE, true },
	{ SYS_recvmmsg, 0, 1, 3, BUFFER_MESSAGES, true },
	{ SYS_accept, 0, NONE, NONE, BUFFER_NONE, true },
	{ SYS_accept4, 0, NONE, NONE, BUFFER_NONE, true },
	{ SYS_getrandom, NONE, 0, NONE, BUFFER_PLAIN, true },
	{ SYS_io_getevents, NONE, 1, NONE, BUFFER_EVENTS, true },
	{ SYS_io_pgetevents, NONE, 1, NONE, BUFFER_EVENTS, true },
};

enum timeout_form {
	TIMEOUT_MS,
	TIMEOUT_TIMESPEC,
	TIMEOUT_OF_URING,
};

static const struct timeout {
	uint16_t number;
	uint8_t argument, form;
} timeouts[] = {
	{ SYS_epoll_wait, 3, TIMEOUT_MS },
	{ SYS_epoll_pwait, 3, TIMEOUT_MS },
	{ CALL_EPOLL_PWAIT2, 3, TIMEOUT_TIMESPEC },
	{ SYS_rt_sigtimedwait, 2, TIMEOUT_TIMESPEC },
	{ SYS_semtimedop, 3, TIMEOUT_TIMESPEC },
	{ SYS_io_getevents, 4, TIMEOUT_TIMESPEC },
	{ SYS_io_pgetevents, 4, TIMEOUT_TIMESPEC },
	{ CALL_IO_URING_ENTER, 4, TIMEOUT_OF_URING },

	/* These count down by themselves, unless a filter forbids restart_syscall(). */
	{ SYS_nanosleep, 0, TIMEOUT_TIMESPEC },
	{ SYS_clock_nanosleep, 2, TIMEOUT_TIMESPEC },
	{ SYS_futex, 3, TIMEOUT_TIMESPEC },
#ifdef SYS_poll
	{ SYS_poll, 2, TIMEOUT_MS },
#endif
};

struct vectors {
	struct iovec *items;
	size_t count, capacity;
};

static const struct transfer *transfer_of(uint64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

static const struct timeout *timeout_of(uint64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++)
		if (timeouts[i].number == number)
			return &timeouts[i];
	return NULL;
}

bool call_may_have_timeout(uint64_t number)
{
	return timeout_of(number) || transfer_of(number);
}

static bool stat_file(const struct halt *halt, int fd, struct stat *out)
{
	auto_free char *path = xasprintf("/proc/%d/fd/%d", halt->threads.items->tid, fd);

	return !stat(path, out);
}

/* False if it is no socket, or the kernel is older than Linux 5.6. */
static bool socket_option(const struct halt *halt, int fd, int option, void *out, socklen_t size)
{
	struct stat file;
	auto_close int own = stat_file(halt, fd, &file) && S_ISSOCK(file.st_mode)
				     ? process_take_descriptor(halt->pid, fd)
				     : -1;

	return own >= 0 && !getsockopt(own, SOL_SOCKET, option, out, &size);
}

/* splice() may have its socket at either end. */
static struct pollfd waited_file(const struct halt *halt, const struct arch_call *call)
{
	const struct transfer *transfer = transfer_of(call->number);
	struct stat file;

	if (!transfer || transfer->file == NONE)
		return (struct pollfd){ .fd = -1 };
	if (call->number == SYS_splice && stat_file(halt, (int)call->arguments[0], &file) &&
	    S_ISSOCK(file.st_mode))
		return (struct pollfd){ (int)call->arguments[0], POLLIN, 0 };
	return (struct pollfd){ (int)call->arguments[transfer->file],
				transfer->is_input ? POLLIN : POLLOUT, 0 };
}

/* Some timeouts are absolute, or are kept up to date by the kernel. */
static bool has_plain_timeout(const struct arch_call *call)
{
	const uint64_t *argument = call->arguments;

	switch (call->number) {
	case SYS_nanosleep:
		return argument[0] != argument[1];
	case SYS_clock_nanosleep:
		return !(argument[1] & TIMER_ABSTIME) && argument[2] != argument[3];
	case SYS_futex:
		return (argument[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
	case CALL_IO_URING_ENTER:
		return (argument[3] & URING_TIMEOUT_FLAGS) == URING_HAS_RELATIVE_TIMEOUT;
	default:
		return true;
	}
}

uint64_t call_timeout_ns(const struct halt *halt, const struct arch_call *call)
{
	const struct timeout *timeout = timeout_of(call->number);
	struct timespec time = {};
	struct timeval of_socket = {};

	if (!timeout) {
		struct pollfd file = waited_file(halt, call);

		socket_option(halt, file.fd, file.events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO,
			      &of_socket, sizeof(of_socket));
		time = (struct timespec){ of_socket.tv_sec, of_socket.tv_usec * (long)NS_PER_US };
	} else if (has_plain_timeout(call)) {
		uint64_t value = call->arguments[timeout->argument];

		if (timeout->form == TIMEOUT_MS)
			return (uint64_t)MAX((int)value, 0) * NS_PER_MS;
		if (timeout->form == TIMEOUT_OF_URING &&
		    !process_read(halt->memory, value + URING_TIMEOUT_WORD * sizeof(value), &value,
				  sizeof(value)))
			return 0;
		process_read(halt->memory, value, &time, sizeof(time));
	}
	return time.tv_sec > INT_MAX
		       ? 0
		       : (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static bool read_vectors(const struct halt *halt, uint64_t address, uint64_t count,
			 struct vectors *out)
{
	vec_resize(out, MIN(count, IOV_MAX));
	return process_read(halt->memory, address, out->items, out->count * sizeof(*out->items));
}

static bool read_message(const struct halt *halt, uint64_t address, struct msghdr *message,
			 struct vectors *out)
{
	return process_read(halt->memory, address, message, sizeof(*message)) &&
	       read_vectors(halt, (uint64_t)message->msg_iov, message->msg_iovlen, out);
}

static uint64_t size_of(const struct vectors *vectors)
{
	uint64_t size = 0;

	vec_for_each(vector, vectors)
		size += vector->iov_len;
	return size;
}

/* On a stream, the last of them may have gone only in part. */
static bool are_sent_whole(const struct halt *halt, uint64_t messages, uint64_t done)
{
	uint64_t last = messages + (done - 1) * sizeof(struct mmsghdr);
	auto_vec struct vectors vectors = {};
	struct mmsghdr entry;

	return process_read(halt->memory, last, &entry, sizeof(entry)) &&
	       read_message(halt, last, &entry.msg_hdr, &vectors) &&
	       entry.msg_len == size_of(&vectors);
}

/* How much the call was to transfer, or 0. */
static uint64_t wanted_by(const struct halt *halt, const struct transfer *transfer,
			  const struct arch_call *call, uint64_t done)
{
	const uint64_t *buffer = &call->arguments[MAX(transfer->buffer, 0)];
	auto_vec struct vectors vectors = {};

	switch (transfer->form) {
	case BUFFER_PLAIN:
		return buffer[1];
	case BUFFER_VECTOR:
		return read_vectors(halt, buffer[0], buffer[1], &vectors) ? size_of(&vectors) : 0;
	case BUFFER_MESSAGE:
		return read_message(halt, buffer[0], &(struct msghdr){}, &vectors)
			       ? size_of(&vectors)
			       : 0;
	case BUFFER_MESSAGES:
		return transfer->is_input || are_sent_whole(halt, buffer[0], done)
			       ? MIN((uint32_t)buffer[1], IOV_MAX)
			       : 0;
	case BUFFER_FILE:
	case BUFFER_EVENTS:
		return buffer[0];
	default:
		return 0;
	}
}

static bool is_blocking(const struct halt *halt, int fd)
{
	auto_free char *path = xasprintf("/proc/%d/fdinfo/%d", halt->threads.items->tid, fd);
	auto_free char *text = file_read_text(AT_FDCWD, path);
	const char *flags = text ? strstr(text, "flags:") : NULL;

	return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* Most input returns what is there. */
static bool input_waits_for_all(const struct halt *halt, const struct transfer *transfer, int fd,
				uint64_t flags, const struct stat *file)
{
	int type = SOCK_STREAM, left_behind;

	if (transfer->form == BUFFER_MESSAGES) {
		/* The kernel has kept the interruption, as the error of the next call. */
		socket_option(halt, fd, SO_ERROR, &left_behind, sizeof(left_behind));
		return !(flags & MSG_WAITFORONE);
	}
	if (S_ISCHR(file->st_mode))
		return major(file->st_rdev) == MEMORY_DEVICES;
	socket_option(halt, fd, SO_TYPE, &type, sizeof(type));
	return (flags & MSG_WAITALL) && type == SOCK_STREAM;
}

bool call_is_partial(const struct halt *halt, const struct arch_call *call, uint64_t done)
{
	const struct transfer *transfer = transfer_of(call->number);
	struct stat file;

	if (!transfer || done >= MIN(wanted_by(halt, transfer, call, done), LONGEST_TRANSFER))
		return false;
	if (transfer->file == NONE)
		return true;

	int fd = (int)call->arguments[transfer->file];
	uint64_t flags = transfer->flags == NONE ? 0 : call->arguments[transfer->flags];

	if ((flags & MSG_DONTWAIT) || !stat_file(halt, fd, &file) || !is_blocking(halt, fd) ||
	    (call->number == SYS_pwritev2 && (call->arguments[5] & RWF_NOWAIT)))
		return false;
	if (transfer->is_input)
		return input_waits_for_all(halt, transfer, fd, flags, &file);
	if (transfer->form == BUFFER_FILE)
		return !S_ISFIFO(file.st_mode);
	return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode);
}

/* Returns the address that it will have. */
static uint64_t add_data(struct call_rest *rest, const void *data, size_t size)
{
	bytes_add(&rest->data, data, size);
	return rest->data_at + rest->data.count - size;
}

static uint64_t add_time(struct call_rest *rest, uint64_t ns)
{
	const struct timespec time = { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };

	return add_data(rest, &time, sizeof(time));
}

/* Adds those that are not done, and returns their count. */
static size_t add_vectors(struct call_rest *rest, struct vectors *vectors, uint64_t done,
			  uint64_t *address)
{
	struct iovec *first = vectors->items;
	size_t count = vectors->count;

	for (; count && done >= first->iov_len; count--, first++)
		done -= first->iov_len;
	if (count)
		*first = (struct iovec){ (char *)first->iov_base + done, first->iov_len - done };
	*address = add_data(rest, first, count * sizeof(*first));
	return count;
}

/* Names and descriptors went with the first part. */
static bool shorten_message(const struct halt *halt, uint64_t *address, uint64_t done,
			    struct call_rest *rest)
{
	auto_vec struct vectors vectors = {};
	struct msghdr message;
	uint64_t first;

	if (!read_message(halt, *address, &message, &vectors))
		return false;
	message = (struct msghdr){ .msg_iovlen = add_vectors(rest, &vectors, done, &first) };
	message.msg_iov = (struct iovec *)first;
	*address = add_data(rest, &message, sizeof(message));
	return true;
}

bool call_rest_transfer(const struct halt *halt, uint64_t done, struct call_rest *rest)
{
	const struct transfer *transfer = transfer_of(rest->call.number);
	uint64_t *arguments = rest->call.arguments, *buffer = &arguments[transfer->buffer];
	auto_vec struct vectors vectors = {};

	/* A peer that goes away ends a call that has sent something with its count, and no signal.
	 */
	if (transfer->flags != NONE && !transfer->is_input)
		arguments[transfer->flags] |= MSG_NOSIGNAL;
	if (rest->call.number == SYS_splice)
		arguments[5] |= SPLICE_F_NONBLOCK;
	switch (transfer->form) {
	case BUFFER_PLAIN:
		buffer[0] += done;
		buffer[1] = MIN(buffer[1], LONGEST_TRANSFER) - done;
		return true;
	case BUFFER_VECTOR:
		if (!read_vectors(halt, buffer[0], buffer[1], &vectors))
			return false;
		buffer[1] = add_vectors(rest, &vectors, done, &buffer[0]);
		return true;
	case BUFFER_MESSAGE:
		return shorten_message(halt, buffer, done, rest);
	case BUFFER_MESSAGES:
		buffer[0] += done * sizeof(struct mmsghdr);
		buffer[1] = MIN((uint32_t)buffer[1], IOV_MAX) - done;
		return true;
	case BUFFER_EVENTS:
		buffer[1] -= done;
		buffer[2] += done * sizeof(struct io_event);
		/* fall through */
	default:
		buffer[0] = MIN(buffer[0], LONGEST_TRANSFER) - done;
		return true;
	}
}

bool call_rest_shorten(const struct halt *halt, uint64_t left_ns, struct call_rest *rest)
{
	const struct timeout *timeout = timeout_of(rest->call.number);
	uint64_t of_uring[URING_TIMEOUT_WORD + 1];

	if (!timeout)
		return false;

	uint64_t *value = &rest->call.arguments[timeout->argument];

	if (timeout->form == TIMEOUT_MS) {
		*value = (left_ns + NS_PER_MS - 1) / NS_PER_MS;
	} else if (timeout->form == TIMEOUT_TIMESPEC) {
		*value = add_time(rest, left_ns);
	} else if (process_read(halt->memory, *value, of_uring, sizeof(of_uring))) {
		of_uring[URING_TIMEOUT_WORD] = add_time(rest, left_ns);
		*value = add_data(rest, of_uring, sizeof(of_uring));
	}
	return true;
}

int64_t call_rest_poll(const struct halt *halt, uint64_t left_ns, struct call_rest *rest)
{
	struct pollfd file = waited_file(halt, &rest->call);
	bool connects = rest->call.number == SYS_connect;
	int domain = AF_UNIX;

	if (file.fd < 0)
		return 0;

	/* Nothing shows when a local listener has room. */
	if (connects && (!socket_option(halt, file.fd, SO_DOMAIN, &domain, sizeof(domain)) ||
			 domain == AF_UNIX))
		return 0;
	rest->call.number = SYS_ppoll;
	rest->call.arguments[0] = add_data(rest, &file, sizeof(file));
	rest->call.arguments[1] = 1;
	rest->call.arguments[2] = add_time(rest, left_ns);
	rest->call.arguments[3] = 0;
	return connects ? -EINPROGRESS : -EAGAIN;
}

bool call_only_peeks(const struct arch_call *call)
{
	const struct transfer *transfer = transfer_of(call->number);

	return transfer && transfer->is_input && transfer->flags != NONE &&
	       (call->arguments[transfer->flags] & MSG_PEEK);
}
