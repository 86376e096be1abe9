/*
 * frames: turns what the interpreter reports into events, and decides which calls are shown.
 *
 * Each thread keeps a list of its open frames. At each report the list is checked against the
 * interpreter's own chain, and put right if they differ. So events nest properly after an attach,
 * a switch of greenlets, or a report that another tool's exception has cut off.
 *
 * `sp` lies within the C frame of the interpreter's loop. It need not be exact.
 */
#pragma once

#include "libmcount/python/api.h"

enum python_outcome {
	PYTHON_GO_ON,
	PYTHON_UNWANTED, /* no report from this place in the code will matter */
	PYTHON_STOPPED,  /* the tracing has ended, so the hooks should be removed */
};

/* Tells the recorder of the frames that are in progress, and takes reports from now on. */
void python_frames_start(void);

/* Needs no GIL, and is safe in signal handlers. */
void python_frames_stop(void);
bool python_frames_are_wanted(void);

/* `how` is 0 or INTERPRETED_SWITCHES. In 3.11, `sp` may be 0 if the caller has the same loop. */
enum python_outcome python_enter(const struct py_frame *frame, uint32_t how, uint64_t sp);

/* `how` may also be INTERPRETED_ABRUPTLY. `result` is read only if it is 0. */
enum python_outcome python_leave(const struct py_frame *frame, uint32_t how, uint64_t sp,
				 struct py_object *result);

/* `frame` calls a built-in function or a method descriptor. */
enum python_outcome python_enter_builtin(const struct py_frame *frame, struct py_object *callable,
					 uint64_t sp);
void python_leave_builtin(const struct py_frame *frame, struct py_object *callable, uint32_t how,
			  uint64_t sp);
