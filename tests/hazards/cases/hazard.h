// What every case shares: common headers, a few macros, and the function leaf().
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef unsigned long u64;

#ifdef __cplusplus
#define UNMANGLED extern "C"
#else
#define UNMANGLED
#endif

// Calls to a KEEP function happen as written: none is inlined, cloned, merged or dropped.
#ifdef __clang__
#define KEEP UNMANGLED __attribute__((noinline, weak))
#else
#define KEEP UNMANGLED __attribute__((noipa))
#endif

// Placed after a call, stops it from becoming a tail call.
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#define CHECK(test) ((test) ? (void)0 : (printf("failed: %s\n", #test), exit(99)))
#define SKIP_UNLESS(test) ((test) ? (void)0 : exit(77))

// What stands in one of these is there only on that CPU.
#ifdef __x86_64__
#define X86(...) __VA_ARGS__
#define ARM(...)
#else
#define X86(...)
#define ARM(...) __VA_ARGS__
#endif

// A timer's period in us. Under emulation, a handler would take longer than a short one.
#define TICK(us) ((us) * (X86(1) ARM(25)))

// ASM(FUNC(f, "...") PACKED(g, "...")) defines functions byte for byte. FUNC starts on a 16-byte
// boundary; PACKED follows its predecessor with no padding.
#define ASM(text) __asm__(".pushsection .text\n" text ".p2align 4\n.popsection")
#define FUNC(name, body) ".p2align 4\n" PACKED(name, body)
#define PACKED(name, body)                                                                         \
	".globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" body          \
	"\n.cfi_endproc\n.size " #name ", . - " #name "\n"
// Moves the unwind rule along with a push or pop in such a function.
#define CFA(bytes) ".cfi_adjust_cfa_offset " #bytes ";"
// On aarch64: the start and the end of a function that calls, and a landing pad.
#define ENTER "stp x29, x30, [sp, -16]!;" CFA(16) ".cfi_offset 29, -16; .cfi_offset 30, -8;"
#define LEAVE "; ldp x29, x30, [sp], 16;" CFA(-16) ".cfi_restore 29; .cfi_restore 30; ret"
#define BTI "hint 34;"

static inline pthread_t start_thread(void *(*body)(void *), u64 argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, body, (void *)argument) == 0);
	return thread;
}

static inline u64 join_thread(pthread_t thread)
{
	void *result;
	CHECK(pthread_join(thread, &result) == 0);
	return (u64)result;
}

// The exit status of a child, or 128 + the signal that killed it.
static inline int wait_for(pid_t child)
{
	int status;
	CHECK(child > 0);
	while (waitpid(child, &status, 0) < 0)
		CHECK(errno == EINTR);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#ifndef LIBRARY
// The easiest function to trace: long enough to patch, no branches, no calls.
KEEP u64 leaf(u64 x) { return x * 1103515245 + 12345; }
#endif
