/*
 * loader: follows the dynamic linker's lists of modules, as a debugger does.
 *
 * The linker says when they have changed, while it holds its lock and before any code of a new
 * module has run. So only one thread is ever here, and the new code is safe to write.
 */
#pragma once

#include <link.h>

#include "wire/order.h"

/*
 * One of these two comes first. This one takes the executable's headers, and is false if the loader
 * has no lists. The other is for a libmcount that the recorder has mapped.
 */
bool loader_note_loaded(const ElfW(Phdr) * headers, size_t count);
bool loader_note_program(const struct order_program *program); /* false if it is too early */

/* Otherwise the loader, if there is one, knows nothing of libmcount. */
bool loader_has_loaded_us(void);

/*
 * `executable` is the path by which the program was started. If other threads run already, the
 * recorder changes the code from outside, as when it attaches.
 */
void loader_start(const char *executable, bool has_threads);

/* Gets plans for the new modules, and carries them out. */
void loader_update(void);

/*
 * For a running process, with the loader's lists locked: gets plans and makes stubs, but changes no
 * code.
 */
void loader_prepare(void);

/* These are for when all other threads are stopped. */
bool loader_is_idle(void);
bool loader_is_up_to_date(void);
