#include "recorder/kernel/perf_events.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "binary/process/process.h"

#define STACK_COPY_SIZE (32 << 10)
#define FORMAT_LOST (1U << 4) /* PERF_FORMAT_LOST, which older headers lack */

struct perf_events {
	struct perf_request request;
	struct perf_rings *rings;
	VEC(int) cpus;     /* those that are online */
	VEC(int) fds;      /* the first for each of `cpus` owns its ring */
	struct map living; /* threads, by id */
	uint64_t announced_losses;
	perf_visitor *visit;
	void *context;
};

void perf_list_threads(const struct ids *pids, struct map *out)
{
	vec_for_each(pid, pids) {
		auto_vec struct ids tids = {};

		vec_push(&tids, *pid);
		process_list_threads(*pid, &tids);
		vec_for_each(tid, &tids)
			*map_insert(out, (uint64_t)*tid) = (uint64_t)*pid;
	}
}

static struct error *explain_refusal(const struct perf_event_attr *attr)
{
	int cause = errno;
	int allowed = attr->type == PERF_TYPE_TRACEPOINT ? -1 : attr->exclude_kernel ? 2 : 1;
	auto_free char *setting = file_read_text(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid");
	long level = setting ? strtol(setting, NULL, 10) : allowed;

	errno = cause;
	if (cause == ENOSYS)
		return error_new("the kernel lacks CONFIG_PERF_EVENTS, or a sandbox hides it");
	if (cause == EMFILE)
		return error_new("it takes a descriptor for each thread and CPU: raise ulimit -n");
	if ((cause == EACCES || cause == EPERM) && level > allowed && geteuid() != 0)
		return error_errno("kernel.perf_event_paranoid is %ld, and this needs %d or "
				   "CAP_PERFMON",
				   level, allowed);
	if (cause == EACCES || cause == EPERM)
		return error_errno("perf_event_open is refused (see CAP_PERFMON, seccomp and "
				   "kernel.perf_event_paranoid)");
	return error_errno("perf_event_open");
}

static int open_event(const struct perf_events *events, struct perf_event_attr attr, uint64_t tid,
		      int cpu)
{
	attr.size = sizeof(attr);
	attr.sample_type |= PERF_COMMON_FIELDS;
	attr.inherit = attr.sample_id_all = attr.use_clockid = 1;
	attr.exclude_hv = attr.exclude_callchain_user = 1;
	attr.read_format = FORMAT_LOST;
	attr.clockid = events->request.clock;
	attr.disabled = attr.enable_on_exec = !events->request.is_running;

	long fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno == EINVAL) { /* before Linux 6.0 */
		attr.read_format = 0;
		fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	}
	if (fd < 0 && errno == EINVAL && attr.ksymbol) { /* before Linux 5.1 */
		attr.ksymbol = 0;
		fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	}
	return (int)fd;
}

static void close_from(struct perf_events *events, size_t first)
{
	while (events->fds.count > first)
		close(events->fds.items[--events->fds.count]);
}

/* For all threads but `skipped`, or for none. */
static struct error *add_event(struct perf_events *events, const struct perf_event_attr *attr,
			       uint64_t skipped)
{
	size_t first = events->fds.count;

	map_for_each(thread, &events->living) {
		for (size_t i = 0; i < events->cpus.count && thread->key != skipped; i++) {
			int fd = open_event(events, *attr, thread->key, events->cpus.items[i]);

			if (fd < 0 && errno == ESRCH)
				break;
			if (fd >= 0)
				vec_push(&events->fds, fd);
			if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->fds.items[i])) {
				struct error *err = explain_refusal(attr);

				close_from(events, first);
				return err;
			}
		}
	}
	return NULL;
}

/* False with errno set. */
static bool open_ring_owners(struct perf_events *events, const struct perf_event_attr *attr,
			     uint64_t tid)
{
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	close_from(events, 0);
	events->cpus.count = 0;
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		int fd = open_event(events, *attr, tid, cpu);

		if (fd < 0 && errno != ENODEV)
			return false;
		if (fd >= 0) {
			vec_push(&events->fds, fd);
			vec_push(&events->cpus, cpu);
		}
	}
	return events->cpus.count > 0;
}

static struct error *open_reports(struct perf_events *events)
{
	const struct perf_request *request = &events->request;
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_callchain_kernel = 1,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.context_switch = request->wants_switches,
		.mmap = request->wants_maps,
		.mmap2 = request->wants_maps,
		.ksymbol = request->wants_maps,
	};

	/* The machine's first event takes milliseconds, in which new threads would be missed. */
	auto_close __attribute__((unused)) int first =
		request->is_running ? open_event(events, attr, 0, -1) : -1;

	perf_list_threads(request->pids, &events->living);
	map_for_each(thread, &events->living) {
		if (open_ring_owners(events, &attr, thread->key))
			return perf_rings_open(events->fds.items, events->cpus.count,
					       request->ring_size, &events->rings)
				       ?: add_event(events, &attr, thread->key);
		if (errno != ESRCH)
			break;
	}
	return explain_refusal(&attr);
}

struct error *perf_events_open(const struct perf_request *request, struct perf_events **out)
{
	struct perf_events *events = xcalloc(1, sizeof(*events));
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	events->request = *request;

	struct error *err = open_reports(events);

	if (err)
		perf_events_close(events);
	else
		*out = events;
	return err;
}

void perf_events_close(struct perf_events *events)
{
	if (!events)
		return;
	perf_rings_close(events->rings);
	close_from(events, 0);
	vec_free(&events->fds);
	vec_free(&events->cpus);
	map_free(&events->living);
	free(events);
}

struct error *perf_events_add_samples(struct perf_events *events, uint64_t period_ns,
				      bool with_kernel)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = ARCH_SAMPLED_MASK,
		.sample_stack_user = STACK_COPY_SIZE,
		.exclude_kernel = !with_kernel,
		.exclude_callchain_kernel = !with_kernel,
	};

	return add_event(events, &attr, 0);
}

struct error *perf_events_add_tracepoint(struct perf_events *events, uint64_t id)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = id,
		.sample_period = 1,
		.exclude_callchain_kernel = 1,
	};

	return add_event(events, &attr, 0);
}

/* An event that is added later must reach the threads that there are by then. */
static void note_and_pass_on(void *context, const struct perf_record *record)
{
	struct perf_events *events = context;

	if (record->kind == PERF_FORK || record->kind == PERF_EXEC)
		*map_insert(&events->living, record->tid) = record->pid;
	else if (record->kind == PERF_EXIT)
		map_remove(&events->living, record->tid);
	else if (record->kind == PERF_LOST)
		events->announced_losses += record->number;
	events->request.is_running = true;
	events->visit(events->context, record);
}

void perf_events_read(struct perf_events *events, uint64_t horizon, perf_visitor *visit,
		      void *context)
{
	events->visit = visit;
	events->context = context;
	perf_rings_read(events->rings, horizon, note_and_pass_on, events);
}

/* A ring announces a loss only before its next record, and there may be none. So ask each event. */
struct perf_losses perf_events_losses(const struct perf_events *events)
{
	uint64_t total = 0;

	vec_for_each(fd, &events->fds) {
		struct {
			uint64_t value, lost;
		} counts;

		if (read(*fd, &counts, sizeof(counts)) != sizeof(counts))
			return (struct perf_losses){ events->announced_losses,
						     perf_rings_ended_full(events->rings) };
		total += counts.lost;
	}
	return (struct perf_losses){ .count = MAX(total, events->announced_losses) };
}
