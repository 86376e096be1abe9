/*
 * kernel_symbols: the names of the kernel's code, with its modules and BPF programs.
 *
 * kallsyms gives no sizes, so a symbol ends at the next one, and the last of a run at the end of
 * its module or page. Modules are named "[kernel]", or like "[kernel:ext4]".
 */
#pragma once

#include "binary/elf/named_code.h"
#include "utils/error.h"

struct kernel_symbols;

/* From /proc. The error names the setting that hides the addresses. */
struct error *kernel_symbols_load(struct kernel_symbols **out);

/* From the texts of /proc/kallsyms and /proc/modules. NULL if there is no address in them. */
struct kernel_symbols *kernel_symbols_parse(const char *kallsyms, const char *modules);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Code that comes and goes, such as a BPF program. Removing ends that one symbol only. */
void kernel_symbols_add(struct kernel_symbols *symbols, uint64_t start, uint64_t size,
			const char *name, const char *owner);
void kernel_symbols_remove(struct kernel_symbols *symbols, uint64_t start, const char *name);

struct named_code kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);
