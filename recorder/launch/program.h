/* program: finds the program that the user named, and what would stand in the way of tracing it. */
#pragma once

#include "binary/elf/elf_file.h"
#include "utils/memory.h"

struct program {
	char *path;       /* to exec */
	char *executable; /* absolute: the file itself, or the interpreter of a script */
	char *build_id;
	bool is_static, is_go, lacks_address_space;
	bool has_old_tunables; /* its loader knows OLD_HWCAPS_TUNABLE, as before glibc 2.29 */
	bool needs_asan_first; /* it links AddressSanitizer's runtime, which checks that */
};

/* A bare name is looked for on PATH, then here. If it is nowhere, the error's code is ENOENT. */
struct error *program_locate(const char *name, char **path);

/* Fails for whatever cannot be run, or would run untraced for no fault of the linker's. */
struct error *program_find(const char *name, struct program *out);
void program_free(struct program *program);

bool program_uses_musl(const struct elf_file *file);

/* Why libmcount cannot get into this program, if its file tells; else NULL. */
const char *program_hook_refusal(const char *path);

#define STATIC_REFUSAL "it is statically linked, so no library can be loaded into it"
#define GO_REFUSAL "it is a Go program, and statically linked"
#define OTHER_CPU_REFUSAL "it is built for another CPU"
#define ADDRESS_SPACE_REFUSAL                                                                      \
	"its limit on address space (ulimit -v) leaves no room for libmcount.so"
#define MUSL_REFUSAL "it uses musl, and only glibc's programs can be traced"

#define HWCAPS_TUNABLE "glibc.cpu.hwcaps"
#define OLD_HWCAPS_TUNABLE "glibc.tune.hwcaps"
