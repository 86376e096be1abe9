/*
 * profile: hears of calls as each thread's profile function, up to 3.11.
 *
 * The program's own profile function runs from within ours, and gets the events that it would get
 * alone. Its object stays in place, so sys.getprofile() shows nothing of us. From 3.12 on,
 * that is all that this file does.
 */
#pragma once

#include "libmcount/python/api.h"

typedef int py_profiler(struct py_object *object, struct py_object *frame, int what,
			struct py_object *argument);

/* For a new interpreter. */
void python_profile_prepare(void);

void python_profile_install(void);

/* It also removes itself at the first report after the tracing has ended. */
void python_profile_remove(void);

/* What to set in place of a thread's new profile function, which may be NULL. */
py_profiler *python_profile_wrap(const struct py_thread *thread, py_profiler *profiler);

/* For a thread state that may be new. It needs no GIL if no thread uses that yet. */
void python_profile_add_thread(struct py_thread *thread);
