#include "libmcount/taps/exec_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

#define DEEPEST_SCRIPT 4
#define MOST_DYNAMIC_ENTRIES 64

union file_start {
	Elf64_Ehdr header;
	char line[256]; /* as much as the kernel reads of a script */
};

static bool read_at(long file, void *out, size_t size, uint64_t offset)
{
	return kernel_call(SYS_pread64, file, out, size, offset) == (long)size;
}

static bool is_privileged(long file)
{
	struct stat status = {};

	kernel_call(SYS_fstat, file, &status);
	return (status.st_mode & S_ISUID) ||
	       ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP)) ||
	       (kernel_call(SYS_geteuid) &&
		kernel_call(SYS_fgetxattr, file, "security.capability", NULL, 0) > 0);
}

/* A loader has no interpreter either, but it has a name as a library. */
static bool has_soname(long file, uint64_t offset)
{
	Elf64_Dyn entry = {};

	for (size_t i = 0;
	     i < MOST_DYNAMIC_ENTRIES &&
	     read_at(file, &entry, sizeof(entry), offset + i * sizeof(entry)) && entry.d_tag;
	     i++)
		if (entry.d_tag == DT_SONAME)
			return true;
	return false;
}

static enum exec_file kind_of_elf(long file, const Elf64_Ehdr *header)
{
	Elf64_Phdr segment = {};

	if (header->e_ident[EI_CLASS] != ARCH_HOST.elf_class ||
	    header->e_machine != ARCH_HOST.elf_machine)
		return EXEC_FILE_OTHER_CPU;
	if (is_privileged(file))
		return EXEC_FILE_PRIVILEGED;
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (!read_at(file, &segment, sizeof(segment),
			     header->e_phoff + i * sizeof(segment)))
			return EXEC_FILE_UNKNOWN;
		if (segment.p_type == PT_INTERP ||
		    (segment.p_type == PT_DYNAMIC && has_soname(file, segment.p_offset)))
			return EXEC_FILE_DYNAMIC;
	}
	return EXEC_FILE_STATIC;
}

/* NULL unless it is a script. */
static const char *interpreter_in(char *line)
{
	if (line[0] != '#' || line[1] != '!')
		return NULL;
	for (line += 2; *line == ' ' || *line == '\t';)
		line++;

	char *end = line;

	while (*end && *end != ' ' && *end != '\t' && *end != '\n')
		end++;
	*end = '\0';
	return line;
}

enum exec_file exec_file_kind(int directory, const char *path)
{
	enum exec_file kind = EXEC_FILE_UNKNOWN;
	union file_start start;

	for (int depth = 0; depth <= DEEPEST_SCRIPT; depth++) {
		long file = path ? kernel_call(SYS_openat, depth ? AT_FDCWD : directory, path,
					       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
				 : directory;

		if (kernel_failed(file))
			break;
		memset(&start, 0, sizeof(start));
		kernel_call(SYS_pread64, file, &start, sizeof(start) - 1, 0);
		if (!memcmp(start.header.e_ident, ELFMAG, SELFMAG))
			kind = kind_of_elf(file, &start.header);
		if (path)
			kernel_call(SYS_close, file);
		if (!(path = interpreter_in(start.line)))
			break;
	}
	return kind;
}
