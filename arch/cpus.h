/*
 * cpus: the supported CPUs. No other source outside a CPU's own folder tests for one.
 *
 * Include arch/arch.h instead.
 */
#pragma once

#if defined(__x86_64__)
#include "arch/x86_64/cpu.h"
#elif defined(__aarch64__)
#include "arch/aarch64/cpu.h"
#else
#error "calltrail does not run on this CPU"
#endif

extern const struct arch_cpu x86_64_cpu, aarch64_cpu;

#define ARCH_CPUS &x86_64_cpu, &aarch64_cpu
#define ARCH_CPU_NAMES "x86-64 or aarch64"
