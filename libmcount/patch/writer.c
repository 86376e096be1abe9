#include "libmcount/patch/writer.h"

#include <fcntl.h>

#include "libmcount/code_pages.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

struct inside_writer {
	struct code_writer writer;
	long memory; /* /proc/self/mem, or -1 if the code has been made writable */
};

static bool read_change(struct code_writer *writer, const struct code_change *change, uint8_t *out)
{
	(void)writer;
	memcpy(out, (const void *)change->address, change->size);
	return true;
}

static long write_change(struct code_writer *writer, const struct code_change *change,
			 const uint8_t *bytes)
{
	long memory = ((const struct inside_writer *)writer)->memory;

	if (memory < 0) {
		arch_sync_code(memcpy((void *)change->address, bytes, change->size), change->size);
		return 0;
	}

	long written = kernel_call(SYS_pwrite64, memory, bytes, change->size, change->address);

	return kernel_failed(written) ? written : written == change->size ? 0 : -EIO;
}

static long apply(const struct process_module *module, long memory)
{
	struct inside_writer inside = { { .read = read_change, .write = write_change }, memory };

	return transaction_apply(&inside.writer, module->changes, module->change_count);
}

static long apply_directly(const struct process_module *module)
{
	const struct plan_range *ranges = plan_ranges(module->plan);
	size_t opened = 0;
	long error = 0;

	for (; opened < module->plan->range_count && !error; opened += !error)
		if (ranges[opened].kind == RANGE_CODE)
			error = code_pages_open(module->base + ranges[opened].start,
						module->base + ranges[opened].end,
						(int)ranges[opened].protection);
	error = error ?: apply(module, -1);
	for (size_t i = 0; i < opened; i++)
		if (ranges[i].kind == RANGE_CODE)
			code_pages_close(module->base + ranges[i].start,
					 module->base + ranges[i].end, (int)ranges[i].protection);
	return error;
}

/* As a debugger does, for a process that may not change the protection of its code. */
static long apply_through_kernel(const struct process_module *module)
{
	long memory = kernel_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);

	if (kernel_failed(memory))
		return memory;

	long error = apply(module, memory);

	kernel_call(SYS_close, memory);
	return error;
}

long writer_apply(const struct process_module *module)
{
	long error = apply_directly(module);

	/* The first error says more about the cause than that of the fallback. */
	return error && apply_through_kernel(module) ? error : 0;
}
