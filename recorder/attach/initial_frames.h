/*
 * initial_frames: the frames that a target's threads are in when the trace begins.
 *
 * They are those of the executable and of the selected modules, and the library calls that these
 * have made. Each is given a slot where that is safe, so its return is seen like any other.
 */
#pragma once

#include "recorder/attach/target.h"
#include "recorder/recorder.h"

struct initial_frame {
	struct module_file *module;
	struct module_file *caller; /* of a library call; else NULL */
	uint64_t address;           /* of the function, in the file */
	uint64_t sp;
	size_t place; /* in `places`, or SIZE_MAX */
};

struct initial_thread {
	pid_t tid;
	size_t first, end; /* its frames, innermost first */
};

struct initial_frames {
	VEC(struct initial_thread) threads;
	VEC(struct initial_frame) frames;
	VEC(struct return_place) places; /* for ORDER_BEGIN */
	struct map ids;                  /* of their functions */
};

/* While the thread is halted. */
void initial_frames_add_thread(struct initial_frames *initial, struct target *target,
			       const struct image *image, const struct halted_thread *thread,
			       const struct bytes *stack);

/* Whether the filter gives any of these actions to the function of some frame. */
bool initial_frames_have_action(struct initial_frames *initial, struct function_table *table,
				uint32_t actions);

/* After ORDER_BEGIN, while they are still halted. */
void initial_frames_write_slots(struct initial_frames *initial, const struct target *target);

/* Once they run again, and before their events are read. */
void initial_frames_store(struct initial_frames *initial, struct recorder *recorder,
			  struct image *image, uint64_t time);

void initial_frames_free(struct initial_frames *initial);
