/*
 * program: finds the program that the user named, and what would stand in the way of tracing it.
 *
 * It only reads files, and runs nothing.
 */
#pragma once

#include "patch/runtimes/glibc.h"
#include "utils/memory.h"

struct program {
	char *path;       /* to exec */
	char *executable; /* absolute: the file itself, or the interpreter of a script */
	char *build_id;
	struct error *refusal; /* why it can only be sampled, or NULL */
	bool is_static, lacks_address_space;
	bool has_old_tunables; /* see glibc_has_old_tunables() */
	bool needs_asan_first; /* see sanitizers_need_first_place() */
};

/* A bare name is looked for on PATH, then here. If it is nowhere, the error's code is ENOENT. */
struct error *program_locate(const char *name, char **path);

/* Fails if it cannot be run, is for another CPU or is privileged. */
struct error *program_find(const char *name, struct program *out);
void program_free(struct program *program);

/* Why libmcount cannot get into this program, if its file tells; else NULL. */
const char *program_hook_refusal(const char *path);

#define NO_PTRACE_REFUSAL "it is statically linked, and calltrail may not use ptrace to get into it"
#define OTHER_CPU_REFUSAL "it is built for another CPU"
#define ADDRESS_SPACE_REFUSAL                                                                      \
	"its limit on address space (ulimit -v) leaves no room for libmcount.so"
