#include "trace/uftrace/nesting.h"

#include "trace/uftrace/format.h"

uint32_t nesting_depth(const struct nesting *nesting, uint32_t low_bits, bool is_exit)
{
	uint32_t open = nesting->frames.count ? vec_last(&nesting->frames).depth + 1
					      : nesting->unseen.depth;
	uint32_t expected = open - (is_exit && open);

	return expected <= low_bits ? low_bits
				    : expected - (expected - low_bits) % UFTRACE_DEPTH_LIMIT;
}

static void begin(struct nesting *nesting, const struct record *record)
{
	nesting->has_begun = true;
	nesting->first_depth = record->depth + (record->kind == RECORD_EXIT);
	nesting->unseen =
		(struct nested_frame){ .entry_time = record->time, .depth = nesting->first_depth };
}

static void abandon_from(struct nesting *nesting, uint32_t depth, uint64_t time)
{
	for (; nesting->frames.count && vec_last(&nesting->frames).depth >= depth;
	     nesting->frames.count--)
		task_writer_add(&nesting->writer, &(struct record){ time, .kind = RECORD_EXIT,
								    .cause = FRAME_INHERITED });
}

void nesting_enter(struct nesting *nesting, const struct record *entry)
{
	if (unlikely(!nesting->has_begun))
		begin(nesting, entry);
	abandon_from(nesting, entry->depth, entry->time);
	vec_push(&nesting->frames, { entry->time, 0, entry->id, entry->depth });
	task_writer_add(&nesting->writer, entry);
}

static void add_to_caller(struct nesting *nesting, uint64_t total)
{
	(nesting->frames.count ? &vec_last(&nesting->frames) : &nesting->unseen)->callee_time +=
		total;
}

static struct stated_frame times_of(const struct nested_frame *frame, uint64_t time, uint32_t place)
{
	uint64_t total = time - frame->entry_time;

	return (struct stated_frame){ total, total - MIN(frame->callee_time, total),
				      .place = place };
}

/* An exit without an entry takes the times of the frame that was last at its depth. */
static struct stated_frame take_place(struct nesting *nesting, const struct record *exit)
{
	struct stated_frame stated = { .place = exit->id };
	struct nested_frame *unseen = &nesting->unseen;

	if (nesting->frames.count && vec_last(&nesting->frames).depth == exit->depth) {
		stated = times_of(&vec_last(&nesting->frames), exit->time,
				  vec_last(&nesting->frames).function);
		abandon_from(nesting, exit->depth, exit->time);
	} else if (!nesting->frames.count && exit->depth < unseen->depth) {
		stated = nesting->has_early_events ? nesting->last_outermost
						   : times_of(unseen, exit->time, exit->id);
		stated.place = stated.total ? stated.place : exit->id;
		unseen->depth = exit->depth;
		unseen->callee_time = 0;
	}
	return stated;
}

void nesting_exit(struct nesting *nesting, const struct record *exit)
{
	if (unlikely(!nesting->has_begun))
		begin(nesting, exit);
	abandon_from(nesting, exit->depth + 1, exit->time);

	const struct nested_frame *top = nesting->frames.count ? &vec_last(&nesting->frames) : NULL;

	if (likely(top && top->depth == exit->depth && top->function == exit->id)) {
		if (!--nesting->frames.count)
			nesting->last_outermost = times_of(top, exit->time, exit->id);
		add_to_caller(nesting, exit->time - top->entry_time);
	} else {
		struct stated_frame stated = take_place(nesting, exit);

		task_writer_add(&nesting->writer,
				&(struct record){ exit->time, exit->id, .cause = FRAME_INHERITED,
						  .payload = (const uint8_t *)&stated,
						  .payload_size = sizeof(stated) });
		add_to_caller(nesting, stated.total);
	}
	task_writer_add(&nesting->writer, exit);
}

void nesting_pause(struct nesting *nesting, uint64_t length, uint32_t function)
{
	if (!nesting->frames.count)
		nesting->last_outermost =
			(struct stated_frame){ length, length, .place = function };
	add_to_caller(nesting, length);
}

void nesting_finish(struct nesting *nesting)
{
	task_writer_close(&nesting->writer);
	vec_free(&nesting->frames);
}
