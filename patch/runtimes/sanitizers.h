/* sanitizers: what launching needs to know of them, besides their struct runtime. */
#pragma once

#include "binary/elf/elf_file.h"

/* Whether the program links AddressSanitizer's shared runtime, which checks that it comes first. */
bool sanitizers_need_first_place(const struct elf_file *program);
