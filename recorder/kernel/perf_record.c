#include "recorder/kernel/perf_record.h"

#define WORD sizeof(uint64_t)
#define IDENTITY_SIZE (3 * WORD)

/* It opens a sample, and ends any other record. */
static struct cursor take_identity(const struct perf_event_header *header, struct cursor *body)
{
	if (header->type == PERF_RECORD_SAMPLE || cursor_left(body) < IDENTITY_SIZE)
		return cursor_slice(body, IDENTITY_SIZE);
	body->end -= IDENTITY_SIZE;
	return cursor_over(body->end, IDENTITY_SIZE);
}

struct cursor perf_record_take(struct cursor *records)
{
	struct cursor ahead = *records;
	struct perf_event_header header = {};

	cursor_copy(&ahead, &header, sizeof(header));
	return cursor_slice(records, MAX(header.size, sizeof(header)));
}

uint64_t perf_record_time(struct cursor bytes)
{
	struct perf_event_header header = {};

	cursor_copy(&bytes, &header, sizeof(header));

	struct cursor identity = take_identity(&header, &bytes);

	cursor_take(&identity, WORD);
	return cursor_uint(&identity, WORD);
}

static enum perf_kind decode_sample(struct cursor *body, struct perf_record *out)
{
	cursor_take(body, WORD); /* the period */

	uint64_t depth = cursor_uint(body, WORD);
	struct cursor chain = cursor_slice(body, MIN(depth, UINT16_MAX) * WORD);

	out->data = cursor_slice(body, cursor_uint(body, 4));
	if (!cursor_left(body))
		return PERF_TRACEPOINT;
	out->data = chain;

	uint64_t abi = cursor_uint(body, WORD);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return PERF_SAMPLE;
	cursor_copy(body, out->user.registers, sizeof(out->user.registers));

	struct cursor room = cursor_slice(body, cursor_uint(body, WORD));
	uint64_t filled = cursor_left(&room) ? cursor_uint(body, WORD) : 0;

	out->user.stack = cursor_over(room.at, MIN(filled, cursor_left(&room)));
	out->user.is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
	out->has_user = true;
	return PERF_SAMPLE;
}

static enum perf_kind decode_map(struct cursor *body, struct mapped_range *out)
{
	cursor_take(body, WORD); /* the thread */
	out->start = cursor_uint(body, WORD);
	out->end = out->start + cursor_uint(body, WORD);
	out->offset = cursor_uint(body, WORD);
	cursor_take(body, WORD); /* the device */
	out->inode = cursor_uint(body, WORD);
	cursor_take(body, 2 * WORD); /* the inode's generation, the protection and the flags */
	out->path = cursor_string(body);
	out->is_executable = true;
	return PERF_MAP;
}

static enum perf_kind decode_symbol(struct cursor *body, struct perf_record *out)
{
	out->range.start = cursor_uint(body, WORD);
	out->range.end = out->range.start + cursor_uint(body, 4);
	cursor_take(body, 2); /* its type */

	bool is_removed = cursor_uint(body, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

	out->name = cursor_string(body);
	return is_removed ? PERF_SYMBOL_REMOVED : PERF_SYMBOL_ADDED;
}

static enum perf_kind decode_body(const struct perf_event_header *header, struct cursor *body,
				  struct perf_record *out)
{
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		return decode_sample(body, out);
	case PERF_RECORD_SWITCH:
		if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT))
			return PERF_SWITCH_IN;
		return header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PERF_PREEMPTED
									  : PERF_SWITCH_OUT;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		out->pid = (uint32_t)cursor_uint(body, 4);
		out->number = cursor_uint(body, 4);
		out->tid = (uint32_t)cursor_uint(body, 4);
		return header->type == PERF_RECORD_FORK ? PERF_FORK : PERF_EXIT;
	case PERF_RECORD_COMM:
		out->pid = (uint32_t)cursor_uint(body, 4);
		out->tid = (uint32_t)cursor_uint(body, 4);
		out->name = cursor_string(body);
		return header->misc & PERF_RECORD_MISC_COMM_EXEC ? PERF_EXEC : PERF_RENAME;
	case PERF_RECORD_MMAP2:
		return decode_map(body, &out->range);
	case PERF_RECORD_KSYMBOL:
		return decode_symbol(body, out);
	case PERF_RECORD_LOST:
		cursor_take(body, WORD);
		out->number = cursor_uint(body, WORD);
		return PERF_LOST;
	case PERF_RECORD_THROTTLE:
		return PERF_THROTTLED;
	default:
		return PERF_OTHER;
	}
}

void perf_record_decode(struct cursor bytes, struct perf_record *out)
{
	struct perf_event_header header = {};

	*out = (struct perf_record){};
	cursor_copy(&bytes, &header, sizeof(header));

	struct cursor identity = take_identity(&header, &bytes);

	out->pid = (uint32_t)cursor_uint(&identity, 4);
	out->tid = (uint32_t)cursor_uint(&identity, 4);
	out->time = cursor_uint(&identity, WORD);
	out->cpu = (uint32_t)cursor_uint(&identity, 4);
	out->kind = decode_body(&header, &bytes, out);
	if (bytes.failed)
		out->kind = PERF_OTHER;
}

/* The chain says whose each address is. No address tells that: the kernel's range varies. */
void perf_chain_kernel_frames(struct cursor chain, struct unwound_frames *out)
{
	bool is_kernel = false, is_innermost = true;

	while (cursor_left(&chain) >= WORD) {
		uint64_t address = cursor_uint(&chain, WORD);

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			is_kernel = address == (uint64_t)PERF_CONTEXT_KERNEL;
		} else if (is_kernel) {
			vec_push(out, { .address = address - !is_innermost });
			is_innermost = false;
		}
	}
}
