#include "recorder/causes/crash_stack.h"

#include <signal.h>

#include "binary/process/unwind.h"

#define MOST_UNWOUND 1000000

/* Of a longer stack, once repeats are merged, only so many inner and outer frames are kept. */
#define INNER_FRAMES 192
#define OUTER_FRAMES 64

struct merged_frame {
	uint64_t address, repeats;
	bool is_signal;
};

struct merged_frames {
	struct merged_frame *items;
	size_t count, capacity;
};

void crash_memory_add(struct crash_memory *memory, uint64_t address, const struct payload *piece)
{
	struct stack_copy *copy = memory->count ? &memory->copies[memory->count - 1] : NULL;

	if (!copy || copy->start + copy->bytes.count != address) {
		if (memory->count == ARRAY_SIZE(memory->copies))
			return;
		copy = &memory->copies[memory->count++];
		copy->start = address;
	}
	if (copy->bytes.count < CRASH_MOST_STACK_SIZE)
		bytes_add(&copy->bytes, piece->data, piece->size);
}

void crash_memory_free(struct crash_memory *memory)
{
	for (; memory->count; memory->count--)
		vec_free(&memory->copies[memory->count - 1].bytes);
}

static bool read_copy(const void *context, uint64_t address, size_t size, uint64_t *out)
{
	const struct crash_memory *memory = context;

	for (const struct stack_copy *copy = memory->copies; copy < memory->copies + memory->count;
	     copy++) {
		struct cursor bytes = cursor_over(copy->bytes.items, copy->bytes.count);

		cursor_take(&bytes, address - copy->start);
		*out = cursor_uint(&bytes, size);
		if (!bytes.failed)
			return true;
	}
	return false;
}

/* A call through a bad pointer has reached no code, and so has made no frame yet. */
static bool leave_bad_call(const struct crash_note *note, const struct crash_memory *memory,
			   uint64_t *registers)
{
	uint64_t *pc = &registers[ARCH_PC_COLUMN], *sp = &registers[ARCH_STACK_REGISTER];

	if (note->code <= 0 || note->signal != SIGSEGV || !note->has_address ||
	    note->address != *pc)
		return false;
	if (!ARCH_CALL_PUSHES)
		*pc = registers[ARCH_STACK_REGISTER - 1]; /* the link register */
	else if (!read_copy(memory, *sp, sizeof(*pc), pc))
		return false;
	*sp += ARCH_CALL_PUSHES;
	--*pc;
	return true;
}

static void unwind(struct address_space *space, const struct crash_note *note,
		   const struct crash_memory *memory, struct merged_frames *out)
{
	static const uint8_t columns[ARCH_SAMPLED_COUNT] = ARCH_SAMPLED_COLUMNS;
	struct unwinder unwinder = { space, .read_elsewhere = read_copy, .context = memory,
				     .most_frames = MOST_UNWOUND, .scans_stack = true };
	struct sampled_thread thread = { .stack = cursor_over(NULL, 0) };
	auto_vec struct unwound_frames frames = {};
	uint64_t registers[CRASH_REGISTERS];

	memcpy(registers, note->registers, sizeof(registers));
	if (leave_bad_call(note, memory, registers))
		vec_push(out, { .address = note->address });
	for (size_t i = 0; i < ARCH_SAMPLED_COUNT; i++)
		thread.registers[i] = registers[columns[i]];
	unwind_sample(&unwinder, &thread, &frames);
	vec_for_each(frame, &frames) {
		if (frame->is_runtime)
			continue;
		if (out->count && vec_last(out).address == frame->address)
			vec_last(out).repeats++;
		else
			vec_push(out, { frame->address, .is_signal = frame->ends_signal });
	}
	unwinder_free(&unwinder);
}

/* A signal that a handler sends after a fault stands for that fault. */
static bool has_fault_address(const struct crash_note *note, const struct merged_frames *frames)
{
	bool is_in_handler = false;

	vec_for_each(frame, frames)
		is_in_handler |= frame->is_signal;
	return note->has_address && (note->code > 0 || is_in_handler);
}

void crash_stack_store(struct places *places, const struct thread_output *thread, uint64_t time,
		       const struct crash_note *note, const struct crash_memory *memory,
		       const char *runtime)
{
	const struct task_identity *identity = &thread->identity;
	struct address_space *space = places_open_space(places, thread->image, identity->pid);
	auto_vec struct merged_frames frames = {};
	auto_vec VEC(struct store_field) fields = {};

	if (runtime)
		places_map_file(space, runtime, note->runtime_bias);
	if (note->vdso_start < note->vdso_end)
		address_space_map(space, &(struct mapped_range){ note->vdso_start, note->vdso_end,
								 .path = MAPPED_VDSO,
								 .is_executable = true });
	unwind(space, note, memory, &frames);

	size_t kept = MIN(frames.count, INNER_FRAMES + OUTER_FRAMES), skipped = frames.count - kept;
	const uint64_t numbers[] = { time,
				     identity->pid,
				     identity->tid,
				     (uint32_t)note->signal,
				     (uint32_t)note->code,
				     note->sender,
				     has_fault_address(note, &frames),
				     note->address,
				     kept };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		vec_push(&fields, FIELD_NUMBER(numbers[i]));
	for (size_t i = 0; i < kept; i++) {
		const struct merged_frame *frame =
			&frames.items[i < INNER_FRAMES ? i : i + skipped];
		uint64_t omitted = 0;

		for (size_t j = 1; i + 1 == INNER_FRAMES && j <= skipped; j++)
			omitted += 1 + frame[j].repeats;
		vec_push(&fields, FIELD_NUMBER(places_find(places, space, frame->address)));
		vec_push(&fields, FIELD_NUMBER(frame->repeats));
		vec_push(&fields, FIELD_NUMBER(omitted));
		vec_push(&fields, FIELD_NUMBER(frame->is_signal));
	}
	catalog_add_entry(places->catalog, STORE_CRASH, fields.items, fields.count);
	address_space_free(space);
}
