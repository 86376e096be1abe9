/* glibc: what launching and attaching need to know of glibc, besides its struct runtime. */
#pragma once

#include "binary/elf/elf_file.h"

#define HWCAPS_TUNABLE "glibc.cpu.hwcaps"
#define OLD_HWCAPS_TUNABLE "glibc.tune.hwcaps" /* before glibc 2.29 */

enum glibc_part {
	GLIBC_NO_PART,
	GLIBC_LIBC,
	GLIBC_LOADER,
	GLIBC_PTHREAD, /* this and the next are part of libc from 2.34 on */
	GLIBC_DL,
};

enum glibc_part glibc_part_of(const struct elf_file *file);

/* Whether the program runs under glibc's loader, and so can call dlopen(). */
bool glibc_starts(const struct elf_file *program);

/* Whether the loader of this program knows OLD_HWCAPS_TUNABLE. */
bool glibc_has_old_tunables(const struct elf_file *program);
