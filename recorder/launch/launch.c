#include "recorder/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "recorder/launch/signals.h"
#include "utils/log.h"
#include "utils/text.h"
#include "wire/welcome.h"

#define EXEC_FAILED 127

void launch_guard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR | O_CLOEXEC);
}

static char *runtime_in(const char *directory, const char *below)
{
	auto_free char *path = xasprintf("%s/%s" RUNTIME_NAME, directory, below);

	return realpath(path, NULL);
}

struct error *launch_find_runtime(const char *directory, char **path)
{
	auto_free char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return error_new("cannot read /proc, which tracing needs; mount it");

	const char *home = dirname(self);

	if (directory)
		*path = runtime_in(directory, "") ?: runtime_in(directory, "libmcount/");
	else
		*path = runtime_in(home, "") ?: runtime_in(home, "../lib/calltrail/");
	if (*path)
		return NULL;
	if (directory)
		return error_new("--libmcount-path: there is no " RUNTIME_NAME " in %s", directory);
	return error_new("cannot find " RUNTIME_NAME " in %s or in ../lib/calltrail from there; "
			 "name its directory with --libmcount-path",
			 home);
}

struct error *launch_prepare(struct launch *launch)
{
	launch->runtime_fd = launch->start_pipe = launch->error_pipe = -1;

	struct error *err =
		launch_find_runtime(launch->options->runtime_directory, &launch->runtime);

	/* LD_PRELOAD has no way to quote its separators. */
	if (!err && strpbrk(launch->runtime, " :$")) {
		launch->runtime_fd = open(launch->runtime, O_RDONLY | O_CLOEXEC);
		if (launch->runtime_fd < 0)
			return error_errno("cannot open %s", launch->runtime);
	}
	return err;
}

char *launch_preload_name(const struct launch *launch, pid_t recorder)
{
	return launch->runtime_fd < 0 ? xstrdup(launch->runtime)
				      : xasprintf("/proc/%d/fd/%d", recorder, launch->runtime_fd);
}

/* Takes `value` over. */
static void set_variable(struct launch *launch, const char *name, char *value)
{
	char *entry = xasprintf("%s=%s", name, value);
	size_t length = strlen(name) + 1;

	free(value);
	vec_for_each(old, &launch->environment) {
		if (!strncmp(*old, entry, length)) {
			free(*old);
			*old = entry;
			return;
		}
	}
	vec_push(&launch->environment, entry);
}

static bool has_word(const char *list, size_t length, const char *word)
{
	for (const char *at = list; at < list + length; at += strcspn(at, ",: ") + 1)
		if (strcspn(at, ",: ") == strlen(word) && text_starts_with(at, word))
			return true;
	return false;
}

static void add_hwcaps(struct bytes *text, const char *own, size_t length)
{
	static const char *const wanted[] = { "-IBT", "-SHSTK" };

	bytes_add(text, own, length);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!has_word(own, length, wanted[i]))
			text_printf(text, "%s%s", vec_last(text) == '=' ? "" : ",", wanted[i]);
}

static char *tunables_without_cet(const struct program *program, const char *own)
{
	const char *key = program->has_old_tunables ? OLD_HWCAPS_TUNABLE "=" : HWCAPS_TUNABLE "=";
	struct bytes text = {};
	bool has_hwcaps = false;

	for (const char *at = own; *at;) {
		size_t length = strcspn(at, ":");

		if (text_starts_with(at, key)) {
			text_add(&text, key);
			add_hwcaps(&text, at + strlen(key), length - strlen(key));
			has_hwcaps = true;
		} else {
			bytes_add(&text, at, length);
		}
		at += length;
		if (*at)
			text_add_char(&text, *at++);
	}
	if (!has_hwcaps) {
		text_printf(&text, "%s%s", text.count && vec_last(&text) != ':' ? ":" : "", key);
		add_hwcaps(&text, "", 0);
	}
	return text_string(&text);
}

static char *joined(const char *own, const char *ours)
{
	if (own && has_word(own, strlen(own), ours))
		return xstrdup(own);
	return xasprintf("%s%s%s", own ?: "", own && *own ? ":" : "", ours);
}

/* Under another calltrail, that one's runtime would answer our invitation too, and patch again. */
static char *preloads_with(const char *runtime)
{
	const char *own = getenv("LD_PRELOAD");
	auto_vec struct bytes kept = {};

	if (!own || !getenv(INVITATION_VARIABLE))
		return joined(own, runtime);

	auto_free char *entries = xstrdup(own);

	for (char *rest = entries, *entry; (entry = strsep(&rest, ": "));) {
		auto_free char *file = realpath(entry, NULL);

		if (*entry && strcmp(path_base(file ?: entry), RUNTIME_NAME) != 0)
			text_printf(&kept, "%s%s", kept.count ? ":" : "", entry);
	}
	return joined(text_string(&kept), runtime);
}

void launch_invite(struct launch *launch, const char *invitation)
{
	for (char **entry = environ; *entry; entry++)
		vec_push(&launch->environment, xstrdup(*entry));
	set_variable(launch, INVITATION_VARIABLE, xstrdup(invitation));
	if (!launch->options->keeps_cet)
		set_variable(launch, "GLIBC_TUNABLES",
			     tunables_without_cet(launch->program, getenv("GLIBC_TUNABLES") ?: ""));
	if (launch->program->needs_asan_first)
		set_variable(launch, "ASAN_OPTIONS",
			     joined(getenv("ASAN_OPTIONS"), "verify_asan_link_order=0"));
}

/* Waits for the recorder to send its pid. A closed pipe means that it has given up. */
static __attribute__((noreturn)) void become_program(struct launch *launch, int start_pipe,
						     int error_pipe)
{
	pid_t recorder;

	if (TEMP_FAILURE_RETRY(read(start_pipe, &recorder, sizeof(recorder))) != sizeof(recorder))
		_exit(EXIT_FAILURE);

	auto_free char *runtime = launch_preload_name(launch, recorder);

	if (launch->program->is_static)
		prctl(PR_SET_PTRACER, 0);
	if (launch->environment.count) {
		set_variable(launch, "LD_PRELOAD", preloads_with(runtime));
		vec_push(&launch->environment, NULL);
	}
	if (launch->options->fixes_addresses &&
	    personality((unsigned)personality(0xffffffff) | ADDR_NO_RANDOMIZE) < 0)
		log_notice("--no-randomize-addr: %s", strerror(errno));
	signals_give_back();
	execve(launch->program->path, launch->arguments, launch->environment.items ?: environ);

	int failure = errno;

	(void)!write(error_pipe, &failure, sizeof(failure));
	_exit(EXEC_FAILED);
}

/* Returns in both, with the pipes' ends for the program in `theirs`. */
static struct error *fork_with_pipes(struct launch *launch, int theirs[2], pid_t *child)
{
	int start_pipe[2], error_pipe[2];

	if (pipe2(start_pipe, O_CLOEXEC) || pipe2(error_pipe, O_CLOEXEC) || (*child = fork()) < 0)
		return error_errno("cannot start %s", launch->program->path);
	launch->start_pipe = start_pipe[1];
	launch->error_pipe = error_pipe[0];
	theirs[0] = start_pipe[0];
	theirs[1] = error_pipe[1];
	return NULL;
}

struct error *launch_fork(struct launch *launch, pid_t *child)
{
	int theirs[2] = { -1, -1 };
	struct error *err = fork_with_pipes(launch, theirs, child);

	if (err)
		return err;
	if (!*child) {
		close(launch->start_pipe);
		become_program(launch, theirs[0], theirs[1]);
	}
	close(theirs[0]);
	close(theirs[1]);
	return NULL;
}

struct error *launch_step_aside(struct launch *launch, pid_t *program)
{
	int theirs[2] = { -1, -1 };
	pid_t middle = 0;

	*program = getpid();

	/* Yama lets only an ancestor trace a process, and the recorder will be none. */
	if (launch->program->is_static)
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);

	struct error *err = fork_with_pipes(launch, theirs, &middle);

	if (err)
		return err;
	if (middle) {
		close(launch->start_pipe);
		waitpid(middle, NULL, 0);
		signals_forget_child();
		become_program(launch, theirs[0], theirs[1]);
	}
	if (fork() != 0)
		_exit(EXIT_SUCCESS);
	close(theirs[0]);
	close(theirs[1]);
	return NULL;
}

void launch_release(struct launch *launch)
{
	pid_t self = getpid();

	(void)!write(launch->start_pipe, &self, sizeof(self));
}

struct error *launch_await_exec(struct launch *launch)
{
	int failure;

	if (TEMP_FAILURE_RETRY(read(launch->error_pipe, &failure, sizeof(failure))) <= 0)
		return NULL;
	return error_new("cannot run %s: %s", launch->program->path, strerror(failure));
}

void launch_free(struct launch *launch)
{
	vec_for_each(entry, &launch->environment)
		free(*entry);
	vec_free(&launch->environment);
	free(launch->runtime);
	cleanup_close(&launch->runtime_fd);
	cleanup_close(&launch->start_pipe);
	cleanup_close(&launch->error_pipe);
}
