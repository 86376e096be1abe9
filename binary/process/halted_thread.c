#include "binary/process/halted_thread.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

bool halted_load(pid_t tid, struct arch_thread *state)
{
	return !ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS,
		       &(struct iovec){ &state->registers, sizeof(state->registers) });
}

bool halted_store(pid_t tid, const struct arch_thread *state)
{
	arch_thread_drop_system_call(tid);
	return !ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS,
		       &(struct iovec){ (void *)&state->registers, sizeof(state->registers) });
}

bool halt_write_word(const struct halt *halt, uint64_t address, uint64_t word)
{
	errno = ESRCH;
	vec_for_each(thread, &halt->threads)
		if (!ptrace(PTRACE_POKETEXT, thread->tid, address, word))
			return true;
	return false;
}

/* proc_mem.force_override can keep /proc/PID/mem from writing to code. */
bool halt_write_code(const struct halt *halt, uint64_t address, const void *data, size_t size)
{
	if (process_write(halt->memory, address, data, size))
		return true;

	uint64_t start = align_down(address, sizeof(uint64_t));
	size_t count = (align_up(address + size, sizeof(uint64_t)) - start) / sizeof(uint64_t);
	auto_free uint64_t *old = xcalloc(2 * count, sizeof(*old));
	uint64_t *new = old + count;

	if (!process_read(halt->memory, start, old, count * sizeof(*old)))
		return false;
	memcpy(new, old, count * sizeof(*old));
	memcpy((uint8_t *)new + (address - start), data, size);
	for (size_t i = 0; i < count; i++)
		if (new[i] != old[i] && !halt_write_word(halt, start + i * sizeof(*new), new[i]))
			return false;
	return true;
}
