#include "libmcount/taps/unwind_cursors.h"

#include "libmcount/kernel.h"
#include "libmcount/module.h"
#include "libmcount/sites.h"
#include "libmcount/thread_storage.h"

enum {
	LLVM_IP = -1,
	LLVM_SP = -2,
	LLVM_LINK = 30,
};

/* The first members of a cursor, in every release. unw_set_reg() would have side effects. */
struct gnu_cursor {
	void *argument, *address_space;
	uint64_t sp, ip;
};

typedef int step_function(void *cursor);

static __thread bool is_throwing;

/* Where the last step has put a saved sp back, if it did. */
static __thread struct moved_sp {
	const void *cursor;
	uint64_t *place;
	uint64_t own, untraced;
} last_moved;

void unwind_cursors_note_throw(bool is_searching)
{
	*of_thread(is_throwing) = is_searching;
}

/* Where a thread that was interrupted in a stub or a slot would be untraced. */
static bool find_true_place(uint64_t *pc, uint64_t *sp)
{
	unsigned pushed;

	if (site_of_slot(*pc)) {
		pushed = arch_slot_pushed(*pc % SLOT_SIZE);
		*pc = sites_true_address(*pc) - 1;
	} else if (!modules_find_original(*pc, pc, &pushed)) {
		return false;
	}
	*sp += pushed;
	return true;
}

/* From release 1.7 on, libunwind reads an interrupted frame's sp again from the signal's frame. */
static int step_with_untraced_sp(step_function *step, void *cursor, uint64_t sp)
{
	const struct moved_sp moved = *of_thread(last_moved);

	of_thread(last_moved)->cursor = NULL;
	if (moved.cursor != cursor || moved.untraced != sp ||
	    kernel_readable_size(moved.place, sizeof(sp), false) < sizeof(sp) ||
	    *moved.place != moved.own)
		return step(cursor);
	*moved.place = moved.untraced;

	int result = step(cursor);

	*moved.place = moved.own;
	return result;
}

/*
 * Steps once. If that leaves a signal's frame, the pc and sp saved there are first replaced by
 * find_true_place(). They are put back afterwards, except during a throw: that never returns to the
 * frame, and may pass it again without this tap.
 */
static int step_from(void *cursor, uint64_t ip, uint64_t sp, const struct arch_hook *hook)
{
	step_function *step = (step_function *)hook->target;
	struct arch_signal_place place = arch_signal_place(sp);
	enum arch_origin origin;

	if (!modules_find_origin(ip, &origin) || origin != ORIGIN_SIGNAL ||
	    kernel_readable_size(place.sp, 2 * sizeof(uint64_t), false) < 2 * sizeof(uint64_t))
		return step_with_untraced_sp(step, cursor, sp);

	uint64_t own_pc = *place.pc, own_sp = *place.sp;
	bool is_moved = find_true_place(place.pc, place.sp);
	int result = step(cursor);

	if (is_moved && !*of_thread(is_throwing)) {
		*of_thread(last_moved) = (struct moved_sp){ cursor, place.sp, own_sp, *place.sp };
		*place.pc = own_pc;
		*place.sp = own_sp;
	}
	return result;
}

int unwind_cursors_step_gnu(void *gnu_cursor, const struct arch_hook *hook)
{
	struct gnu_cursor *cursor = gnu_cursor;
	unsigned pushed;
	int result;

	/*
	 * A throw may have reached a slot before this tap was patched in. Outside a throw the
	 * slot's address stays, so that unw_backtrace() does not cache its frame.
	 */
	if (*of_thread(is_throwing))
		cursor->ip = sites_true_address(cursor->ip);
	do {
		result = step_from(cursor, cursor->ip, cursor->sp, hook);
		if (result <= 0)
			break;
		cursor->ip = sites_true_address(cursor->ip);
		modules_find_original(cursor->ip, &cursor->ip, &pushed);
	} while (is_own_address(cursor->ip));
	return result;
}

static uint64_t llvm_register(void *cursor, int number, const struct arch_hook *hook)
{
	uint64_t value = 0;

	((int (*)(void *, int, uint64_t *))(hook->module->base + hook->patch->companion))(
		cursor, number, &value);
	return value;
}

int unwind_cursors_step_llvm(void *cursor, const struct arch_hook *hook)
{
	int (*set_register)(void *, int, uint64_t) =
		(__typeof__(set_register))(hook->module->base + hook->patch->companion +
					   hook->patch->neighbour);
	uint64_t ip = llvm_register(cursor, LLVM_IP, hook);
	int result;

	do {
		uint64_t sp = llvm_register(cursor, LLVM_SP, hook);

		/* A slot's unwind entry reads the link register, which LLVM does not restore. */
		if (!ARCH_CALL_PUSHES && site_of_slot(ip))
			set_register(cursor, LLVM_LINK, ip);
		result = step_from(cursor, ip, sp, hook);

		/* Before version 14 it too takes the CFA for the stack pointer. */
		if (result > 0 && site_of_slot(ip))
			set_register(cursor, LLVM_SP, sp);
		ip = llvm_register(cursor, LLVM_IP, hook);
	} while (result > 0 && is_own_address(ip));
	return result;
}
