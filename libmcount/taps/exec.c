#include "libmcount/taps/exec.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libmcount/buffer.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"
#include "libmcount/loader.h"
#include "libmcount/stream.h"
#include "wire/sandbox.h"

#define PRELOAD "LD_PRELOAD="
#define PRELOAD_SIZE (sizeof(PRELOAD) - 1)
#define LONGEST_VARIABLE (128 << 10)

static bool is_for_other_cpu(int directory, const char *path)
{
	long file = path ? kernel_call(SYS_openat, directory, path,
				       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
			 : directory;
	Elf64_Ehdr header = {};

	if (kernel_failed(file))
		return false;
	kernel_call(SYS_pread64, file, &header, sizeof(header), 0);
	if (path)
		kernel_call(SYS_close, file);
	return !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       (header.e_ident[EI_CLASS] != ARCH_HOST.elf_class ||
		header.e_machine != ARCH_HOST.elf_machine);
}

/* access() judges by the real user, without the capabilities that an exec takes away. */
static bool cannot_access(int directory, const char *path, int mode)
{
	long error = kernel_call(SYS_faccessat, directory, path, mode);

	return error && error != -EPERM && error != -ENOSYS;
}

static enum exec_obstacle find_obstacle(int directory, const char *path)
{
	struct rlimit space = { RLIM_INFINITY, RLIM_INFINITY };

	if (path && cannot_access(directory, path, F_OK))
		return EXEC_TRACEABLE;
	if (kernel_forbidden() & sandbox_needed(NEEDED_TO_START))
		return EXEC_SANDBOXED;
	if (cannot_access(AT_FDCWD, loader_own_path(), R_OK))
		return EXEC_RUNTIME_UNREADABLE;
	kernel_call(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
	if (space.rlim_cur < RUNTIME_LEAST_ADDRESS_SPACE)
		return EXEC_LITTLE_ADDRESS_SPACE;
	return is_for_other_cpu(directory, path) ? EXEC_OTHER_CPU : EXEC_TRACEABLE;
}

static bool is_separator(char letter)
{
	return letter == ':' || letter == ' ' || !letter;
}

/* Adds the variable without libmcount, unless nothing else is left. False if it was not there. */
static bool add_other_preloads(struct buffer *out, const char *variable)
{
	const char *own = loader_own_path();
	size_t own_length = strlen(own), size = strlen(variable) + 1;

	for (size_t at = PRELOAD_SIZE; at + own_length < size; at++) {
		bool is_first = at == PRELOAD_SIZE;

		if ((!is_first && !is_separator(variable[at - 1])) ||
		    memcmp(variable + at, own, own_length) != 0 ||
		    !is_separator(variable[at + own_length]))
			continue;
		if (is_first && !variable[at + own_length])
			return true;
		buffer_add(out, variable, at - !is_first);
		at += own_length + is_first;
		buffer_add(out, variable + at, size - at);
		return true;
	}
	return false;
}

/* A bad pointer must fail in the program's own call, not here. */
static bool can_read(char *const *entry)
{
	if (kernel_readable_size(entry, sizeof(*entry), false) < sizeof(*entry))
		return false;

	size_t size = *entry ? kernel_readable_size(*entry, LONGEST_VARIABLE, true) : 0;

	return !*entry || (size && !(*entry)[size - 1]);
}

/* NULL if libmcount is not in it. The copy lasts until the thread's next exec. */
static void *without_runtime(char *const *environment)
{
	static __thread struct buffer copy, preloads;
	bool was_found = false;

	copy.size = preloads.size = 0;
	for (char *const *entry = environment; can_read(entry); entry++) {
		bool is_ours = !was_found && *entry && !strncmp(*entry, PRELOAD, PRELOAD_SIZE) &&
			       add_other_preloads(&preloads, *entry);

		was_found |= is_ours;
		if (!is_ours || preloads.size)
			buffer_add(&copy, is_ours ? (const void *)&preloads.bytes : entry,
				   sizeof(*entry));
		if (!*entry)
			return was_found && !copy.failed && !preloads.failed ? copy.bytes : NULL;
	}
	return NULL;
}

void exec_prepare(int directory, const char *path, uint64_t *environment)
{
	size_t size = path ? kernel_readable_size(path, PATH_MAX, true) : 0;
	size_t length = size - (size && !path[size - 1]);
	enum exec_obstacle obstacle = find_obstacle(directory, length ? path : NULL);
	void *changed = obstacle ? without_runtime((char *const *)*environment) : NULL;

	if (changed)
		*environment = (uint64_t)changed;
	stream_write_note(NOTE_EXEC, changed ? obstacle : EXEC_TRACEABLE, path, length);
}
