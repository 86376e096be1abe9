#include "recorder/launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "arch/arch.h"
#include "patch/runtimes/runtimes.h"
#include "patch/runtimes/sanitizers.h"
#include "utils/log.h"
#include "utils/text.h"
#include "wire/welcome.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define DEEPEST_SCRIPT 4

static bool is_runnable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static char *search_path(const char *name)
{
	for (const char *at = getenv("PATH") ?: DEFAULT_PATH; *at;) {
		int length = (int)strcspn(at, ":");
		auto_free char *path = xasprintf("%.*s/%s", length ?: 1, length ? at : ".", name);

		if (is_runnable(path))
			return take_pointer(path);
		at += length + (at[length] == ':');
	}
	return NULL;
}

struct error *program_locate(const char *name, char **path)
{
	bool is_bare = !strchr(name, '/');

	*path = is_bare && *name ? search_path(name) : NULL;
	if (*path)
		return NULL;
	if (access(name, F_OK) != 0)
		return error_errno(is_bare ? "cannot find %s here or on PATH" : "cannot find %s",
				   name);
	*path = xasprintf("%s%s", is_bare ? "./" : "", name);
	if (is_bare && is_runnable(name))
		log_notice("%s is not on PATH, so %s is run", name, *path);
	return NULL;
}

/* What the #! line names, or NULL. */
static char *interpreter_of(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char line[256] = "";

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 2 || !text_starts_with(line, "#!"))
		return NULL;

	const char *start = line + 2 + strspn(line + 2, " \t");

	return xstrndup(start, strcspn(start, " \t\n"));
}

static char *executable_of(const char *path)
{
	char *executable = xstrdup(path), *interpreter;

	for (int depth = 0; depth < DEEPEST_SCRIPT && (interpreter = interpreter_of(executable));
	     depth++) {
		free(executable);
		executable = interpreter;
	}
	return executable;
}

static const char *privilege_refusal(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return NULL;
	if (status.st_mode & S_ISUID)
		return "it is setuid, and the loader preloads nothing into such a program";
	if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP))
		return "it is setgid, and the loader preloads nothing into such a program";
	if (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		return "it has file capabilities, and the loader preloads nothing into such a "
		       "program";
	return NULL;
}

const char *program_hook_refusal(const char *path)
{
	auto_free char *executable = executable_of(path);
	auto_elf_file struct elf_file *file = NULL;
	struct error *err = elf_file_open(executable, &file);
	bool is_32_bit = err && err->code == ELF_FILE_IS_32_BIT;

	error_free(err);
	if (is_32_bit || (file && elf_file_facts(file)->cpu != &ARCH_HOST))
		return OTHER_CPU_REFUSAL;

	const char *refusal = file ? runtimes_refusal(file) : NULL;

	return refusal ?: privilege_refusal(executable);
}

static struct error *check_executable(const char *path, const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);
	const char *refusal = privilege_refusal(path);

	if (facts->cpu != &ARCH_HOST)
		return error_new("%s is built for another CPU than %s; trace it on its own kind",
				 path, ARCH_HOST.name);
	if (refusal)
		return error_new("cannot trace %s: %s; trace a copy of the file", path, refusal);
	if (facts->interpreter && access(facts->interpreter, X_OK) != 0)
		return error_new("cannot run %s: its loader %s is missing", path,
				 facts->interpreter);
	return NULL;
}

static bool lacks_address_space(const struct elf_facts *facts)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	uint64_t needed = RUNTIME_LEAST_ADDRESS_SPACE;

	getrlimit(RLIMIT_AS, &limit);
	for (size_t i = 0; i < facts->segment_count; i++)
		needed += facts->segments[i].memory_size;
	return limit.rlim_cur < needed;
}

static struct error *examine(struct program *program)
{
	auto_free char *executable = executable_of(program->path);
	auto_elf_file struct elf_file *file = NULL;
	struct error *err = elf_file_open(executable, &file);

	if (err && err->code == ELF_FILE_IS_32_BIT) {
		program->refusal = take_pointer(err);
	} else if (err && strcmp(executable, program->path) != 0) {
		err = error_wrap(err, "cannot run the interpreter of %s", program->path);
		err->code = 0;
	}
	err = err ?: file ? check_executable(executable, file) : NULL;
	if (err)
		return err;
	if (access(program->path, X_OK) != 0)
		return error_new("%s is not executable; give it permission with chmod +x",
				 program->path);
	program->executable = realpath(executable, NULL) ?: xstrdup(executable);
	program->build_id = xstrdup(file ? elf_file_facts(file)->build_id : "");
	if (!file)
		return NULL;

	program->is_static = elf_file_is_static(file);
	program->lacks_address_space = lacks_address_space(elf_file_facts(file));
	program->has_old_tunables = glibc_has_old_tunables(file);
	program->needs_asan_first = sanitizers_need_first_place(file);
	return NULL;
}

struct error *program_find(const char *name, struct program *out)
{
	*out = (struct program){};

	struct error *err = program_locate(name, &out->path);

	return out->path ? examine(out) : err;
}

void program_free(struct program *program)
{
	free(program->path);
	free(program->executable);
	free(program->build_id);
	error_free(program->refusal);
}
