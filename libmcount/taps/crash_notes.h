/* crash_notes: writes a dying thread's registers and stack, for crash.c (wire/crash.h). */
#pragma once

#include <signal.h>

#include "wire/crash.h"

/* `alternate` is the thread's stack for signals. It fills in the rest of the note. */
void crash_notes_write(struct crash_note *note, const stack_t *alternate);
