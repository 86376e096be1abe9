#include "cmds/doctor/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "binary/process/kernel_symbols.h"
#include "recorder/events/timebase.h"
#include "recorder/kernel/perf_events.h"
#include "recorder/kernel/tracefs.h"
#include "recorder/launch/launch.h"
#include "utils/clock.h"
#include "utils/file.h"
#include "utils/text.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"
#define NOTICE_PREFIX "calltrail: "
#define TRIAL_RING_SIZE (64 << 10)

static bool file_mentions(int directory, const char *path, const char *word)
{
	auto_free char *text = file_read_text(directory, path);

	return text && strstr(text, word);
}

static long setting(const char *path)
{
	auto_free char *text = file_read_text(AT_FDCWD, path);

	return text ? strtol(text, NULL, 10) : 0;
}

static char *text_of(int fd)
{
	auto_free char *path = xasprintf("/proc/self/fd/%d", fd);

	return file_read_text(AT_FDCWD, path) ?: xstrdup("");
}

/* Runs a command to its end. What it wrote to stdout and to stderr comes back as new strings. */
static struct error *run_captured(char *const *words, char **output, char **notices)
{
	auto_close int output_fd = memfd_create("output", MFD_CLOEXEC);
	auto_close int notice_fd = memfd_create("notices", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (output_fd < 0 || notice_fd < 0)
		return error_errno("cannot run %s", words[0]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, notice_fd, STDERR_FILENO);

	int failure = posix_spawn(&child, words[0], &actions, NULL, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	if ((errno = failure))
		return error_errno("cannot run %s", words[0]);
	waitpid(child, NULL, 0);
	*output = text_of(output_fd);
	*notices = text_of(notice_fd);
	return NULL;
}

/*
 * Traces calltrail itself, the one program that is sure to be there. `slower` prints a JSON object
 * for each call, and has no notices of its own: any notice is the recorder's.
 */
static struct error *try_tracing(void)
{
	auto_free char *runtime = NULL;
	auto_free char *output = NULL;
	auto_free char *notices = NULL;
	auto_free char *self = realpath("/proc/self/exe", NULL);
	char *const words[] = { self,  "slower", "--format=json", "-t0",
				"-D1", self,     "--version",     NULL };
	struct error *err = launch_find_runtime(NULL, &runtime);

	err = err ?: run_captured(words, &output, &notices);
	if (!output || strchr(output, '{'))
		return err;

	/* The recorder reports the effect first, and the cause last. */
	const char *cause = "a trial recorded no call";

	for (const char *at = notices; (at = strstr(at, NOTICE_PREFIX));)
		cause = at += strlen(NOTICE_PREFIX);
	return error_new("%.*s", (int)strcspn(cause, "\n"), cause);
}

static struct error *try_clock(void)
{
	const char *wanted = ARCH_TICKS_SOURCE;
	struct timebase timebase;

	timebase_start(&timebase, CLOCK_MONOTONIC, false);
	if (timebase.uses_ticks)
		return NULL;
	if (file_mentions(AT_FDCWD, CLOCK_SOURCES "available_clocksource", wanted))
		return error_new(
			"calls cost about twice as much; as root, write %s to " CLOCK_SOURCES
			"current_clocksource",
			wanted);
	return error_new("calls cost about twice as much: the kernel offers no clock source %s",
			 wanted);
}

static bool may_trace_any_process(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, data) && data[0].effective >> CAP_SYS_PTRACE & 1;
}

/* Attaching falls back on this where proc_mem.force_override keeps /proc from doing it. */
static bool can_write_code(pid_t child)
{
	const uint64_t *code =
		(const uint64_t *)align_down((uint64_t)can_write_code, sizeof(*code));

	return !ptrace(PTRACE_INTERRUPT, child, NULL, NULL) && waitpid(child, NULL, 0) == child &&
	       !ptrace(PTRACE_POKETEXT, child, code, *code);
}

static struct error *try_ptrace(void)
{
	long scope = setting("/proc/sys/kernel/yama/ptrace_scope");

	if (scope >= 3)
		return error_new("kernel.yama.ptrace_scope is 3, which only a reboot can lower");
	if (scope && !may_trace_any_process())
		return error_new("kernel.yama.ptrace_scope is %ld; use sudo, or "
				 "`sudo sysctl kernel.yama.ptrace_scope=0`",
				 scope);

	pid_t child = fork();

	if (!child)
		_exit(pause());
	if (child < 0)
		return error_errno("cannot start a process");

	struct error *err = NULL;

	if (ptrace(PTRACE_SEIZE, child, NULL, NULL))
		err = error_errno("ptrace is refused (in a container, add CAP_SYS_PTRACE)");
	else if (!can_write_code(child))
		err = error_errno("code cannot be written through ptrace");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return err;
}

static struct error *try_perf(bool with_kernel)
{
	const struct perf_request request = { &(struct ids){ &(int){ getpid() }, 1, 1 },
					      .wants_switches = true, .clock = CLOCK_MONOTONIC,
					      .ring_size = TRIAL_RING_SIZE };
	struct perf_events *events;
	struct error *err = perf_events_open(&request, &events);

	if (err)
		return err;
	err = perf_events_add_samples(events, NS_PER_MS, with_kernel);
	perf_events_close(events);
	return err;
}

static struct error *try_user_samples(void)
{
	return try_perf(false);
}

static struct error *try_kernel_samples(void)
{
	struct kernel_symbols *symbols = NULL;
	struct error *err = try_perf(true) ?: kernel_symbols_load(&symbols);

	if (!err)
		kernel_symbols_free(symbols);
	return err;
}

static struct error *try_counters(void)
{
	struct perf_event_attr cycles = { PERF_TYPE_HARDWARE, sizeof(cycles),
					  PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = 1,
					  .exclude_hv = 1 };
	auto_close int fd =
		(int)syscall(SYS_perf_event_open, &cycles, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		return NULL;
	if (errno == EACCES || errno == EPERM)
		return error_new("use sudo, or `sudo sysctl kernel.perf_event_paranoid=2`");
	return error_new(
		"the kernel knows no PMU; a virtual machine must be given one by its host");
}

/* `word` must stand in the file at `path`; without one, the file must be writable. */
static struct error *try_tracefs(const char *path, const char *word, const char *option)
{
	struct tracefs *tracefs;
	struct error *err = tracefs_open(&tracefs);

	if (err)
		return error_wrap(err, "use sudo, and in a container add CAP_SYS_ADMIN");

	int top = tracefs_fd(tracefs);

	if (faccessat(top, path, word ? R_OK : W_OK, AT_EACCESS) && errno != ENOENT)
		err = error_errno("use sudo: cannot use %s in tracefs", path);
	else if (word ? !file_mentions(top, path, word) : faccessat(top, path, F_OK, 0) != 0)
		err = error_new("it takes a kernel built with %s", option);
	tracefs_close(tracefs);
	return err;
}

static struct error *try_tracepoints(void)
{
	return try_tracefs("events/sched/sched_switch/format", "ID:", "CONFIG_EVENT_TRACING");
}

static struct error *try_probes(void)
{
	return try_tracefs("uprobe_events", NULL, "CONFIG_UPROBE_EVENTS");
}

static struct error *try_function_graph(void)
{
	return try_tracefs("available_tracers", "function_graph", "CONFIG_FUNCTION_GRAPH_TRACER");
}

const struct trial trials[] = {
	{ "tracing", "record, live, top and slower", .run = try_tracing, .is_essential = true },
	{ "clock", "timing by the CPU's counter", .run = try_clock },
	{ "ptrace", "attaching with -p", .run = try_ptrace },
	{ "perf events", "context switches and --sample", .run = try_user_samples },
	{ "kernel stacks", "the kernel's frames in --sample", .run = try_kernel_samples },
	{ "counters", "-T FUNC@read=pmu-cycle and the like", .run = try_counters },
	{ "tracefs", "tracepoints, with -E", .run = try_tracepoints },
	{ "uprobes", "SDT probes, with -E", .run = try_probes },
	{ "ftrace", "the kernel's functions, with -k", .run = try_function_graph },
	{},
};

bool machine_has_shadow_stacks(void)
{
	return file_mentions(AT_FDCWD, "/proc/cpuinfo", " user_shstk");
}
