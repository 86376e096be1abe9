#include "binary/process/cut_call.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "binary/process/call_rest.h"
#include "binary/process/sleep_time.h"
#include "utils/clock.h"
#include "wire/sandbox.h"

/* A signal's frame takes more, so any stack has this much room. */
#define SURELY_FREE_STACK 2048

/* On the thread's stack. What its call points to follows. */
struct record {
	struct resumption resumption;
	struct cut_call cut;
	uint64_t only_waits; /* its result is not part of the program's */
};

/* A call in place of another, which lies at `outer`. */
struct step {
	struct arch_call outer;
	struct call_rest rest;
	struct record record;
};

void cut_call_look(struct halted_thread *thread)
{
	auto_free char *path = xasprintf("/proc/%d/syscall", thread->tid);
	auto_free char *text = file_read_text(AT_FDCWD, path);
	__typeof__(thread->actual.seen) *seen = &thread->actual.seen;

	if (!text || sscanf(text, "%lu %lx %*x %*x %*x %*x %*x %lx %lx", &seen->number,
			    &seen->first_argument, &seen->sp, &seen->next_pc) != 4)
		seen->next_pc = 0;
	else if (call_may_have_timeout(seen->number) &&
		 (seen->number != SYS_futex || thread->has_filter))
		thread->asleep_since_ns = sleep_time_start(thread->tid, &thread->switches);
}

static uint64_t deadline_of(const struct halt *halt, const struct halted_thread *thread)
{
	uint64_t timeout = call_timeout_ns(halt, &thread->cut.call),
		 now = clock_ns(CLOCK_MONOTONIC);

	if (!timeout)
		return 0;

	/* The stop itself is one more switch. */
	bool has_slept_on =
		thread->asleep_since_ns && sleep_time_switches(thread->tid) == thread->switches + 1;

	return (has_slept_on ? MIN(thread->asleep_since_ns, now) : now) + timeout;
}

static bool is_resumption(const struct halt *halt, uint64_t pc)
{
	return pc && (pc == halt->resumption || pc == halt->spare_code);
}

/* Takes a thread out of an earlier stop's resumption, unless the call is over. */
static bool find_resumed(const struct halt *halt, struct halted_thread *thread,
			 const struct arch_call *call)
{
	bool has_ended =
		is_resumption(halt, arch_thread_pc(&thread->actual) - ARCH_SYSTEM_CALL_SIZE);
	struct record record;

	if ((!has_ended && !is_resumption(halt, arch_thread_pc(&thread->actual))) ||
	    !process_read(halt->memory, call->sp, &record, sizeof(record)))
		return false;
	if (has_ended && call->result > 0 && !record.only_waits) {
		record.cut.done += (uint64_t)call->result;
		record.cut.is_set = call_is_partial(halt, &record.cut.call, record.cut.done);
	} else if (has_ended && call->result <= 0 && call->result != -EINTR) {
		return true;
	}
	if (record.cut.is_set)
		thread->cut = record.cut;
	return true;
}

static void find_fresh(const struct halt *halt, struct halted_thread *thread,
		       const struct arch_call *call, enum arch_call_state state)
{
	struct cut_call *cut = &thread->cut;

	*cut = (struct cut_call){ .call = *call };
	if (state == CALL_ENDED && call->result > 0) {
		cut->is_set = call_is_partial(halt, call, (uint64_t)call->result);
		cut->done = call_only_peeks(call) ? 0 : (uint64_t)call->result;
	} else if (state == CALL_ENDED) {
		cut->is_set = call->result == -EINTR && system_call_fails_on_stop(call->number);
	} else if (state == CALL_COUNTS_DOWN) {
		cut->is_set = (thread->forbidden & sandbox_use_of_number(SYS_restart_syscall)) != 0;
		arch_thread_keep_count(&thread->state);
	} else {
		cut->is_set = state == CALL_RESTARTS && call->number == SYS_io_pgetevents;
	}
	if (cut->is_set)
		cut->deadline_ns = deadline_of(halt, thread);
}

void cut_call_find(struct halt *halt, struct halted_thread *thread)
{
	struct arch_call call;
	enum arch_call_state state = arch_thread_call(&thread->actual, &call);

	thread->state = thread->actual;
	thread->cut = (struct cut_call){};
	if (!find_resumed(halt, thread, &call))
		find_fresh(halt, thread, &call, state);
	if (thread->cut.is_set)
		arch_thread_begin_call(&thread->state, &thread->cut.call);
}

/* Before libmcount is loaded, only a loss of data is worth a change to the process. */
static uint64_t find_code(struct halt *halt, const struct cut_call *cut)
{
	if (halt->resumption || !cut->done || !halt->spare_code)
		return halt->resumption;
	if (halt->covered.count)
		return halt->spare_code;
	vec_resize(&halt->covered, RESUMPTION_ROOM);
	if (process_read(halt->memory, halt->spare_code, halt->covered.items, RESUMPTION_ROOM) &&
	    halt_write_code(halt, halt->spare_code, arch_resumption, RESUMPTION_ROOM))
		return halt->spare_code;
	vec_free(&halt->covered);
	return 0;
}

static bool write_stack(const struct halt *halt, pid_t tid, uint64_t address, struct bytes *bytes)
{
	struct iovec from = { bytes->items, bytes->count }, to = { (void *)address, bytes->count };

	/* Unlike /proc, this stops at a guard page. */
	return process_vm_writev(tid, &from, 1, &to, 1, 0) == (ssize_t)bytes->count ||
	       (bytes->count <= SURELY_FREE_STACK &&
		process_write(halt->memory, address, bytes->items, bytes->count));
}

/* Makes the rest as if it lay at `data_at`. False if there is no such step. */
typedef bool step_maker(const struct halt *halt, const struct cut_call *cut, struct step *step);

static uint64_t time_left(const struct cut_call *cut)
{
	return cut->deadline_ns - MIN(clock_ns(CLOCK_MONOTONIC), cut->deadline_ns);
}

static bool make_rest(const struct halt *halt, const struct cut_call *cut, struct step *step)
{
	struct resumption *resumption = &step->record.resumption;
	bool is_shortened =
		cut->deadline_ns && call_rest_shorten(halt, time_left(cut), &step->rest);

	resumption->keep = UINT64_MAX;
	resumption->add = cut->done;
	resumption->on_zero = resumption->on_error = (int64_t)cut->done;
	return cut->done ? call_rest_transfer(halt, cut->done, &step->rest) : is_shortened;
}

/* A socket's timeout cannot be shortened, so the thread waits first and then makes its call. */
static bool make_wait(const struct halt *halt, const struct cut_call *cut, struct step *step)
{
	struct resumption *resumption = &step->record.resumption;
	int64_t result = call_rest_poll(halt, time_left(cut), &step->rest);

	step->record.only_waits = true;
	resumption->add = arch_call_result_before(&step->outer);
	resumption->back = ARCH_SYSTEM_CALL_SIZE;
	resumption->on_zero = result;
	return result;
}

/* Puts a step in place of `call`, with its record below `limit`. */
static bool add_step(const struct halt *halt, const struct halted_thread *thread, step_maker *make,
		     uint64_t code, uint64_t limit, struct arch_call *call)
{
	const struct resumption_top top = { call->flags, call->pc + ARCH_SYSTEM_CALL_SIZE };
	struct step step = { *call, { *call, .data_at = 0 }, { .cut = thread->cut } };
	auto_vec struct bytes bytes = {};
	bool is_made = make(halt, &thread->cut, &step);
	uint64_t top_at = call->sp - RESUMPTION_TOP_DEPTH;
	uint64_t at =
		align_down(MIN(limit, top_at) - step.rest.data.count - sizeof(step.record), 16);

	/* Again, now that the size is known. */
	vec_free(&step.rest.data);
	step.rest = (struct call_rest){ *call, .data_at = at + sizeof(step.record) };
	is_made = is_made && make(halt, &thread->cut, &step);
	memcpy(step.record.resumption.arguments, call->arguments, sizeof(call->arguments));
	step.record.resumption.number = call->number;
	step.record.resumption.top = top_at;
	bytes_add(&bytes, &step.record, sizeof(step.record));
	bytes_add(&bytes, step.rest.data.items, step.rest.data.count);
	vec_free(&step.rest.data);
	if (!is_made || !write_stack(halt, thread->tid, at, &bytes) ||
	    !process_write(halt->memory, top_at, &top, sizeof(top)))
		return false;
	*call = step.rest.call;
	call->pc = code;
	call->sp = at;
	return true;
}

static void plan_call(struct halt *halt, struct halted_thread *thread)
{
	struct cut_call *cut = &thread->cut;
	uint64_t code = find_code(halt, cut), old_sp = arch_thread_sp(&thread->actual);
	struct arch_call call;

	cut->call.pc = arch_thread_pc(&thread->state);
	call = cut->call;
	call.result = (int64_t)cut->done;
	thread->actual = thread->state;

	/* The old records are needed if the tool dies now, so two places take turns. */
	uint64_t limit = cut->is_low ? UINT64_MAX : old_sp;

	cut->is_low = !cut->is_low && old_sp != call.sp;

	bool has_rest = code && add_step(halt, thread, make_rest, code, limit, &call);

	if (cut->done && !has_rest)
		return arch_thread_end_call(&thread->actual, &call);
	if (code && cut->deadline_ns && !(thread->forbidden & sandbox_use_of_number(SYS_ppoll)))
		add_step(halt, thread, make_wait, code, has_rest ? UINT64_MAX : limit, &call);
	arch_thread_begin_call(&thread->actual, &call);
}

bool cut_call_arrange(struct halt *halt, struct halted_thread *thread)
{
	struct arch_thread before = thread->actual;

	if (thread->cut.is_set)
		plan_call(halt, thread);
	else
		thread->actual = thread->state;
	return !memcmp(&before.registers, &thread->actual.registers, sizeof(before.registers)) ||
	       halted_store(thread->tid, &thread->actual);
}

void cut_call_tidy(struct halt *halt)
{
	bool is_in_use = false;

	vec_for_each(thread, &halt->threads)
		is_in_use |= !thread->has_stopped ||
			     arch_thread_pc(&thread->actual) - halt->spare_code < RESUMPTION_ROOM;
	if (halt->covered.count && !is_in_use)
		halt_write_code(halt, halt->spare_code, halt->covered.items, halt->covered.count);
	vec_free(&halt->covered);
}
