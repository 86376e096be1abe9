#include "recorder/attach/target.h"

#include <elf.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <signal.h>

#include "binary/elf/linkage.h"
#include "binary/process/cut_call.h"
#include "binary/process/filters.h"
#include "binary/process/rseq.h"
#include "patch/runtimes/runtimes.h"
#include "utils/clock.h"
#include "utils/text.h"

#define LONGEST_STACK (8 << 20)
#define LONGEST_STACK_IN_HEAP (256 << 10)
#define GO_SIGNAL_STACK_SIZE (32 << 10)
#define ORDER_STACK_SIZE (96 << 10)
#define REMOTE_CALL_TIMEOUT_NS (10 * NS_PER_SECOND)

static pid_t live_thread(pid_t pid)
{
	auto_vec struct ids tids = {};

	process_list_threads(pid, &tids);
	vec_for_each(tid, &tids)
		if (!strchr("ZX", process_state(*tid)))
			return *tid;
	return 0;
}

static struct error *check_program(pid_t pid, pid_t tid, const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);
	const char *refusal = runtimes_refusal(file);
	auto_free char *features = process_status(tid, "x86_Thread_features");

	if (facts->cpu != &ARCH_HOST)
		return error_new("cannot attach to process %d on this CPU; start the program with "
				 "`calltrail record` instead",
				 pid);
	if (refusal)
		return error_new("cannot attach to process %d: %s", pid, refusal);
	if (features && strstr(features, "shstk"))
		return error_new("cannot attach to process %d: it has a shadow stack; start it "
				 "with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK",
				 pid);
	return NULL;
}

static struct error *check_sandbox(pid_t pid, bool is_forced)
{
	auto_vec struct ids tids = {};
	bool is_known = is_forced || filters_can_be_read();

	process_list_threads(pid, &tids);
	vec_for_each(tid, &tids) {
		if (process_status_number(*tid, "Seccomp") == SECCOMP_MODE_STRICT)
			return error_new(
				"cannot attach to process %d: strict seccomp would kill it; "
				"start the program with `calltrail record` instead",
				pid);
		if (!is_known && !filters_are_like_ours(*tid))
			return error_new(
				"cannot attach to process %d: its seccomp filter might kill "
				"it, and only root outside any sandbox can read that; use "
				"sudo, or --force if the filter never kills",
				pid);
	}
	return NULL;
}

static struct error *check_presence(pid_t pid, pid_t tid)
{
	long leader = process_status_number(pid, "Tgid");

	if (!leader && kill(pid, 0) && errno == ESRCH)
		return error_new("there is no process %d; pidof or ps will give the id", pid);
	if (!leader)
		return error_new("no permission to see process %d; run calltrail with sudo", pid);
	if (leader != pid)
		return error_new("%d is a thread; attach to its process, %ld", pid, leader);
	if (pid == getpid())
		return error_new("process %d is calltrail itself", pid);
	return tid ? NULL : error_new("process %d has ended, and waits for its parent", pid);
}

static char *executable_link(pid_t pid)
{
	return xasprintf("/proc/%d/exe", live_thread(pid));
}

struct error *target_identify(pid_t pid, struct program *out)
{
	auto_free char *link = executable_link(pid);
	auto_elf_file struct elf_file *file = NULL;
	char path[4096] = "";
	struct error *err = check_presence(pid, live_thread(pid));

	*out = (struct program){};
	if (err)
		return err;
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return errno == ENOENT ? error_new("process %d is a thread of the kernel's", pid)
				       : error_new("no permission to attach to process %d; run "
						   "calltrail as its user, or with sudo",
						   pid);
	error_free(elf_file_open(link, &file));
	*out = (struct program){ xstrdup(path), xstrdup(path),
				 .build_id = xstrdup(file ? elf_file_facts(file)->build_id : "") };
	return NULL;
}

struct error *target_vet(pid_t pid, bool is_forced)
{
	pid_t tid = live_thread(pid);
	auto_free char *link = executable_link(pid);
	auto_elf_file struct elf_file *file = NULL;
	struct error *err = elf_file_open(link, &file);

	if (err)
		return error_wrap(err, "cannot attach to process %d", pid);
	return check_program(pid, tid, file)
		       ?: halt_check_permission(pid, tid) ?: check_sandbox(pid, is_forced);
}

/* The rest of the last page of some code is executable, and belongs to nothing. */
static uint64_t find_spare_code(const struct target *target, size_t size)
{
	vec_for_each(range, &target->maps.ranges) {
		uint64_t bias, place = range->end - size;
		const struct code_file *file =
			range->inode && range->is_executable
				? address_space_file(target->unwinder.space, range->start, &bias)
				: NULL;
		const struct elf_facts *facts = file ? elf_file_facts(code_file_elf(file)) : NULL;
		bool is_free = file;

		for (size_t i = 0; file && i < facts->segment_count; i++) {
			const struct elf_segment *segment = &facts->segments[i];

			is_free &= !(segment->flags & PF_X) ||
				   place - bias >= segment->address + segment->memory_size ||
				   range->end - bias <= segment->address;
		}
		if (is_free)
			return place;
	}
	return 0;
}

/* A static program's code may fill its last page. The vDSO ends in section headers, or in zeros. */
static uint64_t find_spare_in_vdso(const struct target *target)
{
	vec_for_each(range, &target->maps.ranges)
		if (!strcmp(range->path, MAPPED_VDSO))
			return range->end - ARCH_TRAMPOLINE_ROOM;
	return 0;
}

static void find_program(struct target *target)
{
	uint64_t entry = process_auxiliary_value(target->live_tid, AT_ENTRY), bias = 0;
	const struct code_file *code = address_space_file(target->unwinder.space, entry, &bias);
	const struct elf_file *file = code ? code_file_elf(code) : NULL;
	const struct elf_facts *facts = file ? elf_file_facts(file) : NULL;

	target->program =
		(struct order_program){ bias, entry,
					file && facts->interpreter ? bias + facts->dynamic : 0,
					process_auxiliary_value(target->live_tid, AT_RANDOM) };
	target->is_go = file && runtime_is_in(&go_runtime, file, NULL);
	target->can_dlopen = !file || (!target->is_go && glibc_starts(file));
}

static struct error *find_runtime(struct target *target)
{
	target->run_order = 0;
	vec_for_each(range, &target->maps.ranges) {
		struct runtime_mark mark;
		Elf64_Ehdr header;

		if (range->offset || !strstr(range->path, "libmcount") ||
		    !process_read(target->halt.memory, range->start, &header, sizeof(header)) ||
		    !process_read(target->halt.memory, range->start + header.e_entry, &mark,
				  sizeof(mark)) ||
		    memcmp(mark.magic, RUNTIME_MAGIC, sizeof(mark.magic)) != 0)
			continue;
		if (mark.version != WIRE_VERSION)
			return error_new("process %d has the libmcount.so of another version of "
					 "calltrail; use that version",
					 target->pid);
		target->run_order = (uint64_t)mark.run_order;
		target->order_stack = (uint64_t)mark.stack_end;
		target->busy = (uint64_t)mark.busy;
		target->halt.resumption = target->is_go ? 0 : (uint64_t)mark.resumption;
	}
	return NULL;
}

struct error *target_refresh(struct target *target)
{
	process_maps_free(&target->maps);

	struct error *err = process_maps_read(target->live_tid, &target->maps);

	if (err)
		return err;
	vec_for_each(range, &target->maps.ranges)
		address_space_map(target->unwinder.space, range);
	if (!target->program.entry)
		find_program(target);
	target->trampoline =
		find_spare_code(target, ARCH_TRAMPOLINE_ROOM) ?: find_spare_in_vdso(target);

	/* Go's stacks have no room for the records of a resumption, and Go repeats its calls. */
	if (!target->halt.covered.count && !target->is_go)
		target->halt.spare_code =
			find_spare_code(target, RESUMPTION_ROOM + ARCH_TRAMPOLINE_ROOM);
	return find_runtime(target);
}

struct error *target_open(struct target *target, pid_t pid, uint64_t forbidden_if_unread)
{
	pid_t tid = live_thread(pid);

	*target = (struct target){
		.pid = pid,
		.live_tid = tid,
		.halt = { pid, process_status_number(pid, "PPid") == getpid(),
			  tid ? process_open_memory(tid) : -1,
			  .forbidden_if_unread = forbidden_if_unread },
		.files = code_files_new(NULL),
		.unwinder.pid = (uint32_t)tid,
	};
	target->unwinder.space = address_space_new(target->files, (uint32_t)tid);
	if (!tid)
		return error_new("process %d has ended", pid);
	if (target->halt.memory < 0)
		return error_errno("cannot open the memory of process %d", pid);
	return target_refresh(target);
}

void target_close(struct target *target)
{
	halt_release(&target->halt);
	cleanup_close(&target->halt.memory);
	process_maps_free(&target->maps);
	unwinder_free(&target->unwinder);
	address_space_free(target->unwinder.space);
	code_files_free(target->files);
}

/* After dlmopen() there are several. Later ones lie lower. */
uint64_t target_libc_function(const struct target *target, const char *name)
{
	for (size_t i = target->maps.ranges.count; i--;) {
		uint64_t bias;
		struct code_file *file = address_space_file(
			target->unwinder.space, target->maps.ranges.items[i].start, &bias);
		struct export found;

		if (file && glibc_part_of(code_file_elf(file)) == GLIBC_LIBC)
			return linkage_exports(code_file_elf(file), name, &found, 1)
				       ? bias + found.address
				       : 0;
	}
	return 0;
}

uint64_t target_find_mapping(const struct target *target, const char *name)
{
	vec_for_each(range, &target->maps.ranges)
		if (!strcmp(range->path, name))
			return range->start;
	return 0;
}

bool target_is_stack_taken(const struct target *target)
{
	uint32_t busy = 0;

	return target->is_go && target->run_order &&
	       process_read(target->halt.memory, target->busy, &busy, sizeof(busy)) &&
	       busy == process_status_number(target->pid, "NSpid");
}

/*
 * Until a Go program has libmcount, only its first thread can be borrowed. The stack that the
 * kernel gave it is free below its sp or, if it is on another, below all that it has touched.
 */
static uint64_t other_stack_end(const struct target *target, const struct halted_thread *thread)
{
	const struct mapped_range *range =
		process_maps_find(&target->maps, arch_thread_sp(&thread->actual));

	if (!target->is_go || target->run_order)
		return target->is_go ? target->order_stack : 0;
	return range && !strcmp(range->path, "[stack]") ? 0
							: target_find_mapping(target, "[stack]");
}

uint64_t target_stack_room(const struct target *target, const struct halted_thread *thread)
{
	uint64_t sp = arch_thread_sp(&thread->actual);
	const struct mapped_range *range = process_maps_find(&target->maps, sp);

	if (!range)
		return 0;
	if (target->is_go)
		return target->run_order || thread->tid == target->pid ? ORDER_STACK_SIZE : 0;
	return strcmp(range->path, "[stack]") ? sp - range->start : LONGEST_STACK;
}

/* Go blocks every signal while it handles one, and no goroutine runs with this one blocked. */
static bool may_be_in_go_handler(const struct halted_thread *thread)
{
	auto_free char *blocked = process_status(thread->tid, "SigBlk");

	return blocked && strtoull(blocked, NULL, 16) >> (SIGURG - 1) & 1;
}

/* A signal's frame holds the bounds of its stack. What lies beyond may be another thread's. */
static size_t size_of_signal_stack(const struct bytes *stack, uint64_t sp)
{
	stack_t bounds;

	for (size_t at = 0; at + sizeof(bounds) <= stack->count; at += sizeof(uint64_t)) {
		memcpy(&bounds, stack->items + at, sizeof(bounds));

		uint64_t used = sp - (uint64_t)bounds.ss_sp;

		if (bounds.ss_size <= LONGEST_STACK && used < bounds.ss_size &&
		    at < bounds.ss_size - used)
			return MIN(bounds.ss_size - used, stack->count);
	}
	return 0;
}

void target_read_stack(const struct target *target, const struct halted_thread *thread,
		       struct bytes *out)
{
	uint64_t sp = arch_thread_sp(&thread->state);
	const struct mapped_range *range = process_maps_find(&target->maps, sp);
	uint64_t size = range ? range->end - sp : 0;

	if (target->is_go)
		size = may_be_in_go_handler(thread) ? MIN(size, GO_SIGNAL_STACK_SIZE) : 0;
	out->count = 0;
	vec_resize(out, size > LONGEST_STACK ? LONGEST_STACK_IN_HEAP : size);
	if (!process_read(target->halt.memory, sp, out->items, out->count))
		out->count = 0;
	if (target->is_go)
		out->count = size_of_signal_stack(out, sp);
}

void target_unwind(struct target *target, const struct halted_thread *thread,
		   const struct bytes *stack, struct unwound_frames *out)
{
	struct sampled_thread sample = { .stack = cursor_over(stack->items, stack->count) };

	arch_thread_sample(&thread->state, sample.registers);
	unwind_sample(&target->unwinder, &sample, out);
}

struct remote_call target_remote_call(struct target *target, struct halted_thread *thread,
				      size_t data_size)
{
	uint64_t abort_address = rseq_abort_address(&target->halt, thread, target->unwinder.space);

	if (abort_address) {
		arch_thread_move(&thread->state, abort_address);
		cut_call_arrange(&target->halt, thread);
	}
	return (struct remote_call){ &target->halt,
				     thread,
				     target->trampoline,
				     data_size,
				     .timeout.ns = REMOTE_CALL_TIMEOUT_NS,
				     .stack_end = other_stack_end(target, thread) };
}

struct error *target_explain_sandbox(const struct target *target, uint64_t uses)
{
	auto_free char *names = filters_name_uses(uses);

	return error_new("process %d is left alone: its seccomp filter might kill it for %s, which "
			 "calltrail would make it call",
			 target->pid, names);
}
