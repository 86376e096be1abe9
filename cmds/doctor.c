/* doctor: tries each thing that calltrail asks of a machine, and says how to turn on the rest. */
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

#include "analysis/analysis.h"
#include "arch/arch.h"
#include "binary/process/kernel_symbols.h"
#include "cmds/command.h"
#include "recorder/events/timebase.h"
#include "recorder/kernel/perf_events.h"
#include "recorder/kernel/tracefs.h"
#include "recorder/launch/launch.h"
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

/* A new string: all that the command prints, on either stream. NULL with errno set. */
static char *output_of(char *const *words)
{
	auto_close int output = memfd_create("output", MFD_CLOEXEC);
	auto_free char *path = xasprintf("/proc/self/fd/%d", output);
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (output < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

	int failure = posix_spawn(&child, words[0], &actions, NULL, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	if ((errno = failure))
		return NULL;
	waitpid(child, NULL, 0);
	return file_read_text(AT_FDCWD, path);
}

/* The one program that is surely at hand is calltrail itself. */
static struct error *try_tracing(void)
{
	auto_free char *runtime = NULL;
	auto_free char *self = realpath("/proc/self/exe", NULL);
	struct error *err = launch_find_runtime(NULL, &runtime);

	if (err)
		return err;

	auto_free char *output =
		output_of((char *[]){ self, "live", "--no-event", "-D1", self, "--version", NULL });

	if (!output)
		return error_errno("cannot run %s", self);
	if (strstr(output, "] | "))
		return NULL;

	/* The first notices tell of the effect, and the last of the cause. */
	const char *cause = "a trial recorded no call";

	for (const char *at = output; (at = strstr(at, NOTICE_PREFIX));) {
		at += strlen(NOTICE_PREFIX);
		cause = text_starts_with(at, NO_CALLS_NOTICE) ? cause : at;
	}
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
	const struct perf_request request = { (uint32_t)getpid(), .wants_switches = true,
					      .clock = CLOCK_MONOTONIC,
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

static const struct check {
	const char *name, *serves;
	struct error *(*try)(void);
} checks[] = {
	{ "tracing", "record, live, top and slower", try_tracing },
	{ "clock", "timing by the CPU's counter", try_clock },
	{ "ptrace", "attaching with -p", try_ptrace },
	{ "perf events", "context switches and --sample", try_user_samples },
	{ "kernel stacks", "the kernel's frames in --sample", try_kernel_samples },
	{ "counters", "-T FUNC@read=pmu-cycle and the like", try_counters },
	{ "tracefs", "tracepoints, with -E", try_tracepoints },
	{ "uprobes", "SDT probes, with -E", try_probes },
	{ "ftrace", "the kernel's functions, with -k", try_function_graph },
};

static void print_row(const char *name, const char *verdict, const char *text)
{
	auto_free char *safe = text_escaped(text);

	printf("%-15s%-5s%s\n", name, verdict, safe);
}

static void print_cet(void)
{
	if (file_mentions(AT_FDCWD, "/proc/cpuinfo", " user_shstk"))
		print_row("CET", "on",
			  "record turns shadow stacks off; -p refuses a process with one");
	else
		print_row("CET", "off", "no shadow stacks here, so nothing has to be turned off");
}

static struct error *doctor_run(void *args, struct invocation *invocation)
{
	(void)args;
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		struct error *err = check->try();

		print_row(check->name, err ? "no" : "yes", check->serves);
		if (err)
			print_row("", "", err->message);
		if (err && check->try == try_tracing)
			invocation->exit_status = EXIT_FAILURE;
		error_free(err);
	}
	print_cet();
	return NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "say what works on this machine, and how to turn on the rest",
	.options = (const struct option_spec[]){ {} },
	.run = doctor_run,
};
