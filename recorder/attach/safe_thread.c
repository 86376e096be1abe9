#include "recorder/attach/safe_thread.h"

#include "binary/elf/linkage.h"
#include "patch/runtimes/glibc.h"
#include "utils/clock.h"
#include "wire/sandbox.h"

#define STACK_FOR_LOADING (64 << 10)
#define STACK_FOR_PLANS (24 << 10)
#define SEARCH_TIMEOUT_NS (5 * NS_PER_SECOND)
#define PAUSE_US 100
#define ROUNDS_BETWEEN_LOOKS 16

enum code_kind {
	CODE_PLAIN,
	CODE_OF_LIBC, /* harmless as a caller, but may hold a lock where it runs */
	CODE_LOCKED,
};

static bool lies_in_export(struct elf_file *file, uint64_t address, const char *name)
{
	struct export found;

	return linkage_exports(file, name, &found, 1) && address - found.address < found.size;
}

static enum code_kind kind_of(const struct target *target, uint64_t address)
{
	static const char *const locking[] = {
		"malloc",         "calloc",        "realloc",     "free", "memalign",
		"posix_memalign", "aligned_alloc", "malloc_trim", "fork", "dl_iterate_phdr",
		"dlopen",         "dlclose",       "dlmopen",     "exit", "pthread_create",
	};
	struct export found;
	uint64_t bias;
	const struct code_file *code = address_space_file(target->unwinder.space, address, &bias);

	if (!code)
		return CODE_PLAIN;

	struct elf_file *file = code_file_elf(code);
	enum glibc_part part = glibc_part_of(file);

	for (size_t i = 0; i < ARRAY_SIZE(locking); i++)
		if (lies_in_export(file, address - bias, locking[i]))
			return CODE_LOCKED;
	if (part == GLIBC_LIBC || part == GLIBC_PTHREAD)
		return CODE_OF_LIBC;
	if (part == GLIBC_LOADER ||
	    (elf_file_facts(file)->soname && linkage_exports(file, "malloc", &found, 1)))
		return CODE_LOCKED;

	/* An allocator that is linked into the executable may have been entered by a tail call. */
	return linkage_exports(file, "malloc", &found, 1) ? CODE_OF_LIBC : CODE_PLAIN;
}

/*
 * A signal's handler may have interrupted anything. But one that came during a wait is as safe as
 * the wait, and PostgreSQL's workers, which are forked in one, never leave it.
 */
static bool was_waiting(const struct target *target, const struct unwound_frame *frame,
			const struct unwound_frame *end)
{
	static const char *const waits[] = {
		"select",      "pselect",    "poll",  "ppoll",       "epoll_wait",
		"epoll_pwait", "sigsuspend", "pause", "sigprocmask", "pthread_sigmask",
	};
	uint64_t bias;

	for (; frame < end && kind_of(target, frame->address) == CODE_OF_LIBC; frame++) {
		const struct code_file *code =
			address_space_file(target->unwinder.space, frame->address, &bias);

		for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
			if (lies_in_export(code_file_elf(code), frame->address - bias, waits[i]))
				return true;
	}
	return false;
}

/* A process that has only just started maps its libraries while we look at it. */
static bool knows_its_code(const struct target *target, const struct halted_thread *thread)
{
	const struct mapped_range *range =
		process_maps_find(&target->maps, arch_thread_pc(&thread->state));

	return range && range->is_executable && target_libc_function(target, "malloc");
}

/* Without dlopen(), an order takes no lock and needs little stack. */
static bool can_take_order(struct target *target, const struct halted_thread *thread)
{
	uint64_t bias, pc = arch_thread_pc(&thread->state);

	if (!target_stack_room(target, thread))
		error_free(target_refresh(target));

	const struct code_file *code = address_space_file(target->unwinder.space, pc, &bias);

	return target_stack_room(target, thread) >= STACK_FOR_PLANS + REMOTE_CALL_STACK_SIZE &&
	       !(code && strstr(code_file_path(code), RUNTIME_NAME)) &&
	       !target_is_stack_taken(target);
}

static bool is_safe(struct target *target, const struct halted_thread *thread, bool is_last_resort)
{
	auto_vec struct unwound_frames frames = {};
	auto_vec struct bytes stack = {};

	if (!target->can_dlopen)
		return can_take_order(target, thread);
	if (!knows_its_code(target, thread))
		error_free(target_refresh(target));
	if (target_stack_room(target, thread) < STACK_FOR_LOADING + REMOTE_CALL_STACK_SIZE)
		return false;
	target_read_stack(target, thread, &stack);
	target_unwind(target, thread, &stack, &frames);

	vec_for_each(frame, &frames)
		if (frame->is_runtime || kind_of(target, frame->address) == CODE_LOCKED ||
		    (frame->is_interrupted && frame != frames.items &&
		     !was_waiting(target, frame, frames.items + frames.count)))
			return false;

	uint64_t bias, pc = arch_thread_pc(&thread->state);
	uint32_t code_at_pc;

	if (process_read(target->halt.memory, pc, &code_at_pc, sizeof(code_at_pc)) &&
	    arch_thread_is_waiting(&thread->state, code_at_pc))
		return true;

	const struct code_file *code = address_space_file(target->unwinder.space, pc, &bias);

	return kind_of(target, pc) == CODE_PLAIN ||
	       (is_last_resort && frames.count > 1 && !elf_file_facts(code_file_elf(code))->soname);
}

/* A sleeping thread is the likeliest to be safe, and stopping it delays the program least. */
static struct error *try_threads(struct target *target, uint64_t needed, bool only_sleeping,
				 bool is_last_resort)
{
	auto_vec struct ids tids = {};
	uint64_t forbidden = 0;
	size_t sandboxed = 0;

	process_list_threads(target->pid, &tids);
	if (!tids.count)
		return error_new("process %d has ended", target->pid);
	if (target->waiting_tid || (target->is_go && !target->run_order)) {
		tids.items[0] = target->waiting_tid ?: target->pid;
		tids.count = 1;
	}
	for (size_t i = tids.count; i--;) {
		if (only_sleeping && process_state(tids.items[i]) != 'S')
			continue;

		struct error *err = halt_thread(&target->halt, tids.items[i]);
		const struct halted_thread *thread =
			target->halt.threads.count ? target->halt.threads.items : NULL;

		if (err)
			return err;
		if (thread && (thread->forbidden & needed)) {
			forbidden |= thread->forbidden & needed;
			sandboxed++;
		} else if (thread &&
			   (target->waiting_tid || is_safe(target, thread, is_last_resort))) {
			return NULL;
		}
		halt_release(&target->halt);
	}
	return sandboxed == tids.count ? target_explain_sandbox(target, forbidden) : NULL;
}

struct error *safe_thread_halt(struct target *target, unsigned needs, struct halted_thread **out)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC), waited = 0;
	struct error *err = NULL;

	for (unsigned round = 0; !err && waited < SEARCH_TIMEOUT_NS; round++) {
		err = try_threads(target, sandbox_needed(needs | NEEDED_TO_BORROW), !round,
				  waited > SEARCH_TIMEOUT_NS / 5);
		*out = target->halt.threads.items;
		if (!err && target->halt.threads.count)
			return NULL;
		if (round)
			usleep(PAUSE_US);
		if (!err && round % ROUNDS_BETWEEN_LOOKS == 1)
			err = target_refresh(target);
		waited = clock_ns(CLOCK_MONOTONIC) - start;
	}
	halt_release(&target->halt);
	return err
		       ?: error_new("no thread of process %d is at a point where it could load a "
				    "library: each is inside libc, the allocator or a signal's "
				    "handler; try again later",
				    target->pid);
}
