/* host: the few facts about this CPU that the rest of the tool needs, which knows nothing of CPUs.
 */
#pragma once

#include "binary/elf/elf_file.h"

/* The counter that events carry, and what the kernel calls it as a clock source. */
uint64_t host_ticks(void);
const char *host_ticks_source(void);

/* The copy_size of a patch that moves no code. */
uint16_t host_forwarder_size(void);

/* What the loader adds to PROT_EXEC for this file, so that branches need landing pads. */
int host_guard_protection(const struct elf_file *file);
