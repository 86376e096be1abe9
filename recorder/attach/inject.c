#include "recorder/attach/inject.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "recorder/attach/mapping.h"
#include "recorder/attach/safe_thread.h"
#include "utils/file.h"
#include "utils/text.h"
#include "wire/sandbox.h"
#include "wire/welcome.h"

#define DLOPEN_OF_LIBC 0x80000000 /* the flag that __libc_dlopen_mode() wants */

struct injection {
	struct target *target;
	struct remote_call remote;
	const char *runtime;
	bool is_loaded;
	char complaint[256]; /* the loader's first */
};

#define call_libc(injection, result, name, ...)                                                    \
	remote_call_run(&(injection)->remote, result,                                              \
			target_libc_function((injection)->target, name), __VA_ARGS__)

#define call_system(injection, result, ...)                                                        \
	remote_call_system(&(injection)->remote, result, __VA_ARGS__)

static bool is_forbidden(const struct injection *injection, long number, long first)
{
	return injection->remote.thread->forbidden &
	       sandbox_use_of(number, (const long[6]){ first });
}

static bool lead_to_one_file(const char *first, const char *second)
{
	struct stat file;

	return !stat(first, &file) && file_is_at(&file, second);
}

static struct error *put_text(const struct injection *injection, const char *text)
{
	if (strlen(text) < PATH_MAX &&
	    process_write(injection->target->halt.memory, injection->remote.data, text,
			  strlen(text) + 1))
		return NULL;
	return error_errno("cannot write to the memory of process %d", injection->target->pid);
}

static struct error *try_dlopen(struct injection *injection, const char *path)
{
	struct target *target = injection->target;
	bool has_dlopen = target_libc_function(target, "dlopen");
	uint64_t handle = 0, complaint = 0;
	struct error *err = put_text(injection, path);

	err = err
		      ?: call_libc(injection, &handle, has_dlopen ? "dlopen" : "__libc_dlopen_mode",
				   injection->remote.data,
				   RTLD_NOW | (has_dlopen ? 0 : DLOPEN_OF_LIBC));
	injection->is_loaded = !err && handle;

	/* This also takes the message away, which the program must not find. */
	if (!err && !handle && has_dlopen)
		err = call_libc(injection, &complaint, "dlerror", 0);
	if (complaint && !*injection->complaint)
		process_read(target->halt.memory, complaint, injection->complaint,
			     sizeof(injection->complaint) - 1);
	return err;
}

static void try_mapping(struct injection *injection, int descriptor)
{
	struct error *err = mapping_load(&injection->remote, injection->runtime, descriptor);

	injection->is_loaded = !err;
	if (err && !*injection->complaint)
		snprintf(injection->complaint, sizeof(injection->complaint), "%s", err->message);
	error_free(err);
}

static struct error *try_loading(struct injection *injection, const char *path)
{
	int64_t descriptor = -1;

	if (injection->target->can_dlopen)
		return try_dlopen(injection, path);

	struct error *err = put_text(injection, path)
				    ?: call_system(injection, &descriptor, SYS_openat, AT_FDCWD,
						   injection->remote.data, O_RDONLY | O_CLOEXEC);

	if (err || descriptor < 0)
		return err;
	try_mapping(injection, (int)descriptor);
	return call_system(injection, NULL, SYS_close, descriptor);
}

static bool copy_runtime(const struct injection *injection, const char *path, int flags)
{
	auto_close int from = open(injection->runtime, O_RDONLY | O_CLOEXEC);
	auto_close int to = from < 0 ? -1 : open(path, O_WRONLY | O_CLOEXEC | flags, 0555);
	ssize_t sent = -1;

	while (to >= 0 && (sent = sendfile(to, from, NULL, INT_MAX)) > 0)
		continue;
	return !sent && !fchmod(to, 0555);
}

/* The process may have another root, or no right to read our copy. */
static struct error *load_from_memory(struct injection *injection)
{
	int64_t result = 0;

	if (is_forbidden(injection, SYS_memfd_create, 0))
		return NULL;

	struct error *err = put_text(injection, RUNTIME_NAME);

	err = err
		      ?: call_system(injection, &result, SYS_memfd_create, injection->remote.data,
				     MFD_CLOEXEC);
	if (err || (int)result < 0)
		return err;

	auto_free char *ours =
		xasprintf("/proc/%d/fd/%d", injection->remote.thread->tid, (int)result);

	/* The loader remembers the name, which the program must not be able to hit on. */
	auto_free char *theirs = xasprintf("/proc/thread-self/././fd/%d", (int)result);
	bool is_copied = copy_runtime(injection, ours, 0);

	if (is_copied && injection->target->can_dlopen)
		err = try_dlopen(injection, theirs);
	else if (is_copied)
		try_mapping(injection, (int)result);
	return err ?: call_system(injection, NULL, SYS_close, result);
}

/* For a root without /proc. */
static struct error *load_from_copy(struct injection *injection, const char *directory)
{
	auto_free char *theirs = xasprintf("%s/.%d-" RUNTIME_NAME, directory, getpid());
	auto_free char *ours = xasprintf("/proc/%d/root%s", injection->target->live_tid, theirs);
	struct error *err = NULL;

	if (!access(ours, F_OK))
		return NULL;
	if (copy_runtime(injection, ours, O_CREAT | O_EXCL | O_NOFOLLOW))
		err = try_loading(injection, theirs);
	unlink(ours);
	return err;
}

static struct error *load_runtime(struct injection *injection)
{
	static const char *const directories[] = { "/dev/shm", "/tmp", "" };
	struct target *target = injection->target;
	auto_free char *seen = xasprintf("/proc/%d/root%s", target->live_tid, injection->runtime);
	struct error *err = NULL;

	if (lead_to_one_file(seen, injection->runtime))
		err = try_loading(injection, injection->runtime);
	if (!err && !injection->is_loaded)
		err = load_from_memory(injection);
	for (size_t i = 0; !err && !injection->is_loaded && i < ARRAY_SIZE(directories); i++)
		err = load_from_copy(injection, directories[i]);
	err = err ?: target_refresh(target);
	if (!err && !target->run_order)
		return error_new("process %d cannot load " RUNTIME_NAME ": %s", target->pid,
				 *injection->complaint ? injection->complaint
						       : "there is no way to show it the file");
	return err;
}

static bool shares_namespace(pid_t tid, const char *kind)
{
	auto_free char *theirs = xasprintf("/proc/%d/ns/%s", tid, kind);
	auto_free char *ours = xasprintf("/proc/self/ns/%s", kind);

	return lead_to_one_file(theirs, ours) || access(ours, F_OK) != 0;
}

/*
 * A process in another namespace could not reach the listener, or not check its owner. It gets one
 * end of a socket pair instead.
 */
static struct error *bring_listener(struct injection *injection, struct listener *listener,
				    int64_t *socket)
{
	struct target *target = injection->target;
	int64_t result = 0;
	int pair[2];

	if (shares_namespace(target->live_tid, "net") && shares_namespace(target->live_tid, "user"))
		return NULL;
	if (is_forbidden(injection, SYS_socketpair, AF_UNIX))
		return NULL;

	struct error *err = call_system(injection, &result, SYS_socketpair, AF_UNIX,
					SOCK_SEQPACKET | SOCK_CLOEXEC, 0, injection->remote.data);

	if (err || (int)result ||
	    !process_read(target->halt.memory, injection->remote.data, pair, sizeof(pair)))
		return err;

	int ours = process_take_descriptor(target->pid, pair[1]);

	err = call_system(injection, NULL, SYS_close, (uint64_t)pair[1]);
	if (ours < 0)
		return err ?: call_system(injection, NULL, SYS_close, (uint64_t)pair[0]);
	listener_adopt(listener, ours);
	*socket = pair[0];
	return err;
}

/* Loads libmcount if need be, and fills in an order to join or to start. */
static struct error *invite(struct injection *injection, struct recorder *recorder,
			    struct order *order)
{
	struct target *target = injection->target;

	order->socket = -1;
	order->vdso = target_find_mapping(target, MAPPED_VDSO);
	order->program = target->program;
	memcpy(order->invitation, recorder->listener.invitation, INVITATION_SIZE);
	return (target->run_order ? NULL : load_runtime(injection))
		       ?: bring_listener(injection, &recorder->listener, &order->socket);
}

static struct error *join(struct injection *injection, struct recorder *recorder,
			  enum order_result *result)
{
	struct target *target = injection->target;
	struct order order = { .type = ORDER_JOIN };
	auto_cleanup(order_outcome_free) struct order_outcome outcome = {};
	struct error *err = invite(injection, recorder, &order);

	keep_recorder_working(&injection->remote.timeout, recorder);
	recorder->joining = target->pid;
	err = err ?: order_give(target, &injection->remote, &order, false, &outcome);
	recorder->joining = 0;
	*result = outcome.result;
	if (err || *result != ORDER_DONE)
		return err;
	recorder->requests.rehearser = target->pid;
	err = order_give(target, &injection->remote, &(struct order){ .type = ORDER_PREPARE }, true,
			 &outcome);
	recorder->requests.rehearser = 0;
	return err;
}

/* dlopen() may change errno. libmcount itself never does. */
static struct error *join_keeping_errno(struct injection *injection, struct recorder *recorder,
					enum order_result *result)
{
	struct target *target = injection->target;
	uint64_t place = 0;
	int own;

	if (!target_libc_function(target, "__errno_location"))
		return error_new("cannot attach to process %d: its libc has been replaced on disk, "
				 "and then only root can read the old one",
				 target->pid);

	struct error *err = call_libc(injection, &place, "__errno_location", 0);

	if (err || !process_read(target->halt.memory, place, &own, sizeof(own)))
		return err;
	err = join(injection, recorder, result);
	process_write(target->halt.memory, place, &own, sizeof(own));
	return err;
}

static uint64_t needs_of(const struct target *target)
{
	return NEEDED_TO_START | NEEDED_TO_TRACE |
	       (target->run_order    ? 0
		: target->can_dlopen ? NEEDED_TO_LOAD
				     : NEEDED_TO_MAP);
}

struct error *inject_runtime(struct target *target, struct recorder *recorder,
			     enum order_result *result)
{
	struct injection injection = { target, .runtime = recorder->runtime };
	struct halted_thread *thread;
	struct error *err = safe_thread_halt(target, needs_of(target), &thread);

	if (err)
		return err;
	if (!arch_thread_has_pointer(thread->tid, &thread->actual)) {
		halt_release(&target->halt);
		return error_new("cannot attach to process %d: it has no libc, or is only just "
				 "starting; try again, or start it with `calltrail record`",
				 target->pid);
	}
	injection.remote = target_remote_call(target, thread, PATH_MAX);
	err = remote_call_begin(&injection.remote)
		      ?: (target->can_dlopen ? join_keeping_errno : join)(&injection, recorder,
									  result);
	remote_call_end(&injection.remote);
	halt_release(&target->halt);
	return err;
}

struct error *inject_at_start(struct target *target, struct recorder *recorder)
{
	struct halted_thread *thread = target->halt.threads.items;
	struct order order = { ORDER_START, .forbidden = thread->forbidden };
	uint64_t forbidden =
		thread->forbidden & sandbox_needed(needs_of(target) | NEEDED_TO_BORROW);

	if (forbidden)
		return target_explain_sandbox(target, forbidden);

	struct injection injection = { target, target_remote_call(target, thread, PATH_MAX),
				       .runtime = recorder->runtime };
	struct remote_call *remote = &injection.remote;
	struct error *err = remote_call_begin(remote) ?: invite(&injection, recorder, &order);

	if (!err && !process_write(target->halt.memory, remote->data, &order, sizeof(order)))
		err = error_errno("cannot write to the memory of process %d", target->pid);
	err = err
		      ?: remote_call_leave_with(remote, target->run_order,
						(const uint64_t[4]){ 0, 0, remote->data });
	remote_call_end(remote);
	return err;
}
