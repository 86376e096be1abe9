#include "views/text/callers.h"

#include <inttypes.h>

#include "trace/value.h"
#include "utils/text.h"

static void read_map(struct callers *callers)
{
	error_free(address_space_read(callers->unwinder.space));
}

void callers_open(struct callers *callers, struct code_files *files, uint32_t pid,
		  enum demangle_style style)
{
	*callers = (struct callers){ { address_space_new(files, pid), .pid = pid }, style };
	read_map(callers);
}

void callers_close(struct callers *callers)
{
	if (callers->unwinder.space)
		address_space_free(take_pointer(callers->unwinder.space));
	unwinder_free(&callers->unwinder);
}

static char *name_of(struct callers *callers, uint64_t address)
{
	struct named_code code = address_space_find(callers->unwinder.space, address);

	if (code.symbol && *code.symbol)
		return demangle(code.symbol, callers->style) ?: xstrdup(code.symbol);
	if (code.module)
		return xasprintf("%s+%#" PRIx64, path_base(code.module),
				 code.symbol ? code.start : address - code.bias);
	return xasprintf("%#" PRIx64, address);
}

bool callers_name(struct callers *callers, struct cursor payload, struct words *out)
{
	auto_vec struct unwound_frames frames = {};
	struct sampled_thread thread = {};
	struct value registers, stack;

	if (!value_next(&payload, &registers) || !value_next(&payload, &stack) ||
	    registers.data_size != sizeof(thread.registers))
		return false;
	memcpy(thread.registers, registers.data, sizeof(thread.registers));
	thread.stack = cursor_over(stack.data, stack.data_size);
	read_map(callers);
	unwind_sample(&callers->unwinder, &thread, &frames);
	vec_for_each(frame, &frames) {
		if (!frame->is_runtime)
			vec_push(out, name_of(callers, frame->address));
	}
	return frames.count && vec_last(&frames).is_traced;
}
