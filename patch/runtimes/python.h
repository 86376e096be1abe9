/* python: recognises CPython in a file, by what that exports. */
#pragma once

#include "binary/elf/elf_file.h"

#define FIRST_WITH_MONITORING 12 /* the minor version */
#define PYTHON_VERSIONS "3.9 to 3.14"

struct python_build {
	unsigned major, minor; /* 0 if the file holds no CPython. The minor may be 0 if unknown */
	bool is_free_threaded;
	bool is_known; /* so its functions can be traced */
};

struct python_build python_build_of(const struct elf_file *file);

/* Whether an executable is the `python` command of a known build, and no program that embeds one.
 */
bool python_is_interpreter(const struct elf_file *file, const char *path);

/* As the answer to PYTHON_ASK_SETUP has it (wire/python.h). */
uint64_t python_find_symbol(const struct elf_file *file, const char *name);
