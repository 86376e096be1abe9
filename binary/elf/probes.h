/* probes: the SDT probes that an ELF file lists in .note.stapsdt. */
#pragma once

#include "binary/elf/elf_file.h"
#include "utils/bytes.h"

/* Texts point into the file. */
struct probe {
	const char *provider, *name;
	const char *arguments; /* such as "-4@%eax 8@-16(%rbp)" */
	uint64_t address;
	uint64_t offset, semaphore_offset; /* in the file; the latter is 0 if there is none */
};

struct probes {
	struct probe *items;
	size_t count, capacity;
};

void probes_read(const struct elf_file *file, struct probes *out);

/*
 * Appends one of a probe's arguments as the kernel's uprobe_events spells it, such as
 * "-16(%bp):u64". False, with nothing appended, if that has no way to say where it is.
 */
bool probe_argument_for_kernel(const char *argument, struct bytes *out);
