#include "libmcount/go/goroutines.h"

#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"
#include "libmcount/module.h"
#include "libmcount/stream.h"
#include "libmcount/thread_storage.h"

#define MOST_FRAMES 256
#define SEEN_GOROUTINES 4096

/* The words of m.tls. Without cgo, the thread pointer points at the second. */
enum thread_slot {
	SLOT_GOROUTINE, /* the runtime's, and zero with cgo */
	SLOT_SELF,
	SLOT_ENTRY,
	SLOT_TID,
};

/* The start of runtime.gobuf. */
struct saved_state {
	uint64_t sp, pc;
	const uint64_t *goroutine;
};

struct arch_go arch_go;

static struct plan_go_layout layout;

/* Ids whose frames have been noted. One that another has replaced is just noted again. */
static uint64_t seen[SEEN_GOROUTINES];
static bool notes_frames;

static uint64_t word_at(const uint64_t *object, size_t offset)
{
	return object[offset / sizeof(*object)];
}

static const uint64_t *pointer_at(const uint64_t *object, size_t offset)
{
	return (const uint64_t *)word_at(object, offset);
}

static uint64_t id_of(const uint64_t *goroutine)
{
	return word_at(goroutine, layout.id_at);
}

static uint64_t event_sp_in(const uint64_t *goroutine, uint64_t sp)
{
	return (uint32_t)(sp - word_at(goroutine, GO_STACK_END_AT));
}

void goroutines_start(const struct plan_go_layout *given)
{
	layout = *given;
	arch_go.id_at = layout.id_at;
	arch_go.entry_at = layout.slots_at + SLOT_ENTRY * sizeof(uint64_t);
	thread_storage_use_table();
}

void goroutines_forget(void)
{
	if (!layout.id_at)
		return;
	notes_frames = true;
	memset(seen, 0, sizeof(seen));
	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		for (struct thread_entry *entry = arch_thread_buckets[i]; entry;
		     entry = entry->next)
			entry->goroutine = entry->noted_goroutine = 0;
}

struct thread_entry *goroutines_find_entry(const uint64_t *goroutine)
{
	uint64_t *slots = (uint64_t *)(word_at(goroutine, GO_THREAD_AT) + layout.slots_at);

	/* The table needs what a libc would have put near the thread pointer. */
	if (slots[SLOT_GOROUTINE] && !slots[SLOT_SELF]) {
		arch_id_at = (SLOT_TID - SLOT_SELF) * sizeof(*slots);
		slots[SLOT_TID] = (uint64_t)kernel_call(SYS_gettid);
		shared_store(&slots[SLOT_SELF], (uint64_t)&slots[SLOT_SELF]);
	}

	struct thread_entry *entry = thread_storage_entry();

	slots[SLOT_ENTRY] = (uint64_t)entry;
	return entry;
}

static bool has_unnoted_frames(uint64_t id)
{
	return notes_frames && __atomic_load_n(&seen[id % SEEN_GOROUTINES], __ATOMIC_RELAXED) != id;
}

/* One that no go statement has started serves the calls that a C thread makes into Go. */
static void note_running(struct thread_entry *entry, const uint64_t *goroutine)
{
	uint64_t id = id_of(goroutine), noted = word_at(goroutine, layout.start_at) ? id : 0;

	if (entry->noted_goroutine != id)
		entry->noted_goroutine =
			stream_try_write(event_word(EVENT_NOTE, NOTE_GOROUTINE_RUNS), noted) ? id
											     : 0;
	entry->goroutine = has_unnoted_frames(id) ? 0 : entry->noted_goroutine;
}

static void note_leaving(struct thread_entry *entry, enum event_note note, uint64_t value)
{
	entry->goroutine = entry->noted_goroutine = 0;
	stream_write_note(note, value, NULL, 0);
}

/* Every Go function that makes a call has a frame pointer. A hook runs outside its own frame. */
static void note_frames(const struct go_moment *moment, bool is_exit)
{
	const uint64_t *goroutine = moment->goroutine;
	const uint64_t *return_place = arch_return_address(moment->registers);
	const uint64_t *frame = (const uint64_t *)moment->registers->general[ARCH_FRAME_REGISTER];
	struct draft draft;
	struct event_frame *frames =
		draft_open(&draft, event_word(EVENT_NOTE, NOTE_GOROUTINE_FRAMES), 0,
			   MOST_FRAMES * sizeof(*frames));
	size_t count = 0;

	if (!frames)
		return;
	if (is_exit)
		frames[count++] = (struct event_frame){
			moment->hook->module->base + moment->hook->patch->address,
			event_sp_in(goroutine, (uint64_t)return_place),
		};
	while (count < MOST_FRAMES && frame > return_place &&
	       frame + 1 < pointer_at(goroutine, GO_STACK_END_AT)) {
		frames[count++] =
			(struct event_frame){ *return_place - 1,
					      event_sp_in(goroutine, (uint64_t)(frame + 1)) };
		return_place = frame + 1;
		frame = (const uint64_t *)*frame;
	}
	draft_close(&draft, stream_now(), count * sizeof(*frames));
	__atomic_store_n(&seen[id_of(goroutine) % SEEN_GOROUTINES], id_of(goroutine),
			 __ATOMIC_RELAXED);
}

uint64_t goroutines_prepare_event(const struct go_moment *moment, bool is_exit)
{
	uint64_t id = id_of(moment->goroutine), sp = arch_sp(moment->registers);

	if (!id) {
		moment->entry->has_system_frames = true;
		return sp;
	}
	if (moment->entry->goroutine != id) {
		note_running(moment->entry, moment->goroutine);
		if (has_unnoted_frames(id))
			note_frames(moment, is_exit);
	}
	return event_sp_in(moment->goroutine, sp);
}

/* runtime.gogo() leaves the system stack for good, and goes on with a goroutine's saved state. */
static void on_running(const struct go_moment *moment)
{
	const struct saved_state *state =
		(const struct saved_state *)arch_return_address(moment->registers)[1];
	struct thread_entry *entry = moment->entry;

	if (entry->has_system_frames)
		stream_write_note(NOTE_JUMP, word_at(moment->goroutine, GO_SAVED_SP_AT), NULL, 0);
	entry->has_system_frames = false;
	if (!id_of(state->goroutine))
		return;
	note_running(entry, state->goroutine);
	if (entry->is_recovering)
		stream_write_note(NOTE_JUMP,
				  event_sp_in(state->goroutine, state->sp - ARCH_CALL_PUSHES), NULL,
				  0);
	entry->is_recovering = false;
}

/* runtime.mcall() takes a closure, which parks the goroutine unless it ends a panic. */
static void on_parking(const struct go_moment *moment)
{
	const uint64_t *closure =
		(const uint64_t *)moment->registers->general[arch_go_hooks->first_argument];

	moment->entry->is_recovering = *closure == moment->hook->module->base + layout.recovery;
	if (!moment->entry->is_recovering && moment->entry->noted_goroutine)
		note_leaving(moment->entry, NOTE_GOROUTINE_PARKS, false);
}

void goroutines_follow_scheduler(const struct go_moment *moment)
{
	switch (moment->hook->patch->tap) {
	case TAP_GO_RUNS:
		return on_running(moment);
	case TAP_GO_PARKS:
		return on_parking(moment);
	case TAP_GO_IS_PREEMPTED:
		if (moment->entry->noted_goroutine)
			note_leaving(moment->entry, NOTE_GOROUTINE_PARKS, true);
		return;
	default:
		return note_leaving(moment->entry, NOTE_GOROUTINE_ENDS, id_of(moment->goroutine));
	}
}
