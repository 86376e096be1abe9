#include "recorder/causes/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "binary/process/process.h"

#define LONGEST_COMMAND (128 << 10)
#define UNKNOWN_STATUS (-1)
#define STATUS_FIELD 52 /* of /proc/PID/stat */

/* The first version of struct pidfd_info, which older headers lack. */
struct process_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_code;
};

#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)
#define INFO_HAS_EXIT (1U << 3)

struct living_process {
	int fd;         /* its pidfd, or -1 */
	pid_t host_pid; /* or 0 */
};

static struct living_process living_of(uint64_t value)
{
	return (struct living_process){ (int)(uint32_t)value, (pid_t)(value >> 32) };
}

static void read_command(pid_t pid, struct bytes *out)
{
	auto_free char *path = xasprintf("/proc/%d/cmdline", pid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	while (fd >= 0 && out->count < LONGEST_COMMAND && file_read_more(fd, out, 4096) > 0)
		continue;
	if (out->count >= LONGEST_COMMAND)
		bytes_add_string(out, "...");

	/* A program that has set its title leaves NULs behind it, or none. */
	if (out->count && vec_last(out))
		vec_push(out, 0);
}

static void store_process(struct process_log *log, const uint64_t numbers[5],
			  const struct bytes *words)
{
	auto_vec VEC(struct store_field) fields = {};

	for (size_t i = 0; i < 5; i++)
		vec_push(&fields, FIELD_NUMBER(numbers[i]));
	vec_push(&fields, FIELD_NUMBER(0));
	for (size_t at = 0; at < words->count; at += strlen((char *)words->items + at) + 1) {
		vec_push(&fields, FIELD_TEXT((char *)words->items + at));
		fields.items[5].number++;
	}
	catalog_add_entry(log->catalog, STORE_PROCESS, fields.items, fields.count);
}

static void add_living(struct process_log *log, uint32_t pid, pid_t host_pid)
{
	long fd = host_pid ? syscall(SYS_pidfd_open, host_pid, 0) : -1;

	*map_insert(&log->living, pid) = (uint64_t)host_pid << 32 | (uint32_t)MAX(fd, -1);
}

void process_log_exec(struct process_log *log, const struct image *image, bool was_running,
		      uint64_t time)
{
	auto_vec struct bytes words = {};
	bool is_known = map_find(&log->living, image->own_pid);
	enum store_process_origin origin = is_known      ? STORE_PROCESS_EXEC
					   : was_running ? STORE_PROCESS_ATTACHED
							 : STORE_PROCESS_SPAWNED;
	uint64_t parent = was_running ? (uint64_t)process_status_number(image->host_pid, "PPid")
				      : image->parent_pid;

	if (!log->omits_commands)
		read_command(image->host_pid, &words);
	while (was_running && words.count > 1 && !words.items[words.count - 2])
		words.count--;
	store_process(log, (uint64_t[]){ time, image->own_pid, parent, image->session, origin },
		      &words);
	if (!is_known)
		add_living(log, image->own_pid, image->host_pid);
}

void process_log_fork(struct process_log *log, const struct image *image, uint32_t pid,
		      uint32_t parent_pid, bool has_own_pid, uint64_t time)
{
	if (log->omits_forks || image->session == NO_SESSION || map_find(&log->living, pid))
		return;
	store_process(log,
		      (uint64_t[]){ time, pid, parent_pid, image->session, STORE_PROCESS_FORKED },
		      &(struct bytes){});
	add_living(log, pid, has_own_pid ? (pid_t)pid : 0);
}

void process_log_end(struct process_log *log, uint32_t pid, int status, uint64_t time)
{
	const uint64_t *found = map_find(&log->living, pid);

	if (!found)
		return;
	if (living_of(*found).fd >= 0)
		close(living_of(*found).fd);
	map_remove(&log->living, pid);
	catalog_entry(log->catalog, STORE_PROCESS_END, FIELD_NUMBER(time), FIELD_NUMBER(pid),
		      FIELD_NUMBER((uint64_t)(status + 1)));
}

/* The field is 0 for whoever may not trace the process, so 0 tells nothing. */
static int status_of_zombie(uint32_t pid)
{
	auto_free char *path = xasprintf("/proc/%u/stat", pid);
	auto_free char *text = file_read_text(AT_FDCWD, path);
	const char *at = text ? strrchr(text, ')') : NULL;

	if (!at || strncmp(at, ") Z", 3) != 0)
		return UNKNOWN_STATUS;
	for (int field = 2; at && field < STATUS_FIELD; field++)
		at = strchr(at + 1, ' ');
	return (at ? (int)strtol(at, NULL, 10) : 0) ?: UNKNOWN_STATUS;
}

/* In this order, since its parent may reap it in between. */
static int status_of(uint32_t pid, int fd)
{
	struct process_info info = { .mask = INFO_HAS_EXIT };
	int status = status_of_zombie(pid);

	return !ioctl(fd, GET_PROCESS_INFO, &info) && (info.mask & INFO_HAS_EXIT) ? info.exit_code
										  : status;
}

void process_log_check(struct process_log *log, void (*read_events)(void *context), void *context,
		       uint64_t time)
{
	auto_vec VEC(struct pollfd) waits = {};
	auto_vec VEC(uint32_t) pids = {}, gone = {};

	map_for_each(entry, &log->living) {
		struct living_process process = living_of(entry->value);

		vec_push(&waits, { process.fd, .events = POLLIN });
		vec_push(&pids, (uint32_t)entry->key);

		/* It was reaped before the recorder heard of it, or the kernel has no pidfds. */
		if (process.fd < 0 && process.host_pid && kill(process.host_pid, 0) &&
		    errno == ESRCH)
			vec_push(&gone, (uint32_t)entry->key);
	}
	if (!waits.count || (poll(waits.items, waits.count, 0) <= 0 && !gone.count))
		return;
	read_events(context);
	for (size_t i = 0; i < pids.count; i++)
		if (waits.items[i].revents && map_find(&log->living, pids.items[i]))
			process_log_end(log, pids.items[i],
					status_of(pids.items[i], waits.items[i].fd), time);
	vec_for_each(pid, &gone)
		process_log_end(log, *pid, UNKNOWN_STATUS, time);
}

void process_log_free(struct process_log *log)
{
	map_for_each(entry, &log->living)
		if (living_of(entry->value).fd >= 0)
			close(living_of(entry->value).fd);
	map_free(&log->living);
}
