#include "trace/uftrace/call_pairing.h"

#include "trace/uftrace/format.h"

uint32_t call_pairing_depth(const struct call_pairing *pairing, uint32_t low_bits, bool is_exit)
{
	uint32_t open = pairing->frames.count ? vec_last(&pairing->frames).depth + 1
					      : pairing->unseen.depth;
	uint32_t expected = open - (is_exit && open);

	return expected <= low_bits ? low_bits
				    : expected - (expected - low_bits) % UFTRACE_DEPTH_LIMIT;
}

static void begin(struct call_pairing *pairing, const struct record *record)
{
	pairing->has_begun = true;
	pairing->first_depth = record->depth + (record->kind == RECORD_EXIT);
	pairing->unseen =
		(struct nested_frame){ .entry_time = record->time, .depth = pairing->first_depth };
}

static void abandon_from(struct call_pairing *pairing, uint32_t depth, uint64_t time)
{
	for (; pairing->frames.count && vec_last(&pairing->frames).depth >= depth;
	     pairing->frames.count--)
		task_writer_add(&pairing->writer, &(struct record){ time, .kind = RECORD_EXIT,
								    .cause = FRAME_INHERITED });
}

void call_pairing_enter(struct call_pairing *pairing, const struct record *entry)
{
	if (unlikely(!pairing->has_begun))
		begin(pairing, entry);
	abandon_from(pairing, entry->depth, entry->time);
	vec_push(&pairing->frames, { entry->time, 0, entry->id, entry->depth });
	task_writer_add(&pairing->writer, entry);
}

static void add_to_caller(struct call_pairing *pairing, uint64_t total)
{
	(pairing->frames.count ? &vec_last(&pairing->frames) : &pairing->unseen)->callee_time +=
		total;
}

static struct stated_frame times_of(const struct nested_frame *frame, uint64_t time, uint32_t place)
{
	uint64_t total = time - frame->entry_time;

	return (struct stated_frame){ total, total - MIN(frame->callee_time, total),
				      .place = place };
}

/* An exit without an entry takes the times of the frame that was last at its depth. */
static struct stated_frame take_place(struct call_pairing *pairing, const struct record *exit)
{
	struct stated_frame stated = { .place = exit->id };
	struct nested_frame *unseen = &pairing->unseen;

	if (pairing->frames.count && vec_last(&pairing->frames).depth == exit->depth) {
		stated = times_of(&vec_last(&pairing->frames), exit->time,
				  vec_last(&pairing->frames).function);
		abandon_from(pairing, exit->depth, exit->time);
	} else if (!pairing->frames.count && exit->depth < unseen->depth) {
		stated = pairing->has_early_events ? pairing->last_outermost
						   : times_of(unseen, exit->time, exit->id);
		stated.place = stated.total ? stated.place : exit->id;
		unseen->depth = exit->depth;
		unseen->callee_time = 0;
	}
	return stated;
}

void call_pairing_exit(struct call_pairing *pairing, const struct record *exit)
{
	if (unlikely(!pairing->has_begun))
		begin(pairing, exit);
	abandon_from(pairing, exit->depth + 1, exit->time);

	const struct nested_frame *top = pairing->frames.count ? &vec_last(&pairing->frames) : NULL;

	if (likely(top && top->depth == exit->depth && top->function == exit->id)) {
		if (!--pairing->frames.count)
			pairing->last_outermost = times_of(top, exit->time, exit->id);
		add_to_caller(pairing, exit->time - top->entry_time);
	} else {
		struct stated_frame stated = take_place(pairing, exit);

		task_writer_add(&pairing->writer,
				&(struct record){ exit->time, exit->id, .cause = FRAME_INHERITED,
						  .payload = (const uint8_t *)&stated,
						  .payload_size = sizeof(stated) });
		add_to_caller(pairing, stated.total);
	}
	task_writer_add(&pairing->writer, exit);
}

void call_pairing_pause(struct call_pairing *pairing, uint64_t length, uint32_t function)
{
	if (!pairing->frames.count)
		pairing->last_outermost =
			(struct stated_frame){ length, length, .place = function };
	add_to_caller(pairing, length);
}

void call_pairing_finish(struct call_pairing *pairing)
{
	task_writer_close(&pairing->writer);
	vec_free(&pairing->frames);
}
