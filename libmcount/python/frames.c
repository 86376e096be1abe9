#include "libmcount/python/frames.h"

#include "libmcount/blocks.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/python/functions.h"
#include "libmcount/python/pauses.h"
#include "libmcount/python/values.h"
#include "libmcount/request.h"
#include "libmcount/stream.h"
#include "libmcount/thread_storage.h"

#define FIRST_ROOM (16 << 10)
#define OWNED_BY_LOOP 3 /* a frame's `owner` is at least this if it stands for a loop's start */

/* A thread that writes no events would never learn that the recorder has gone. */
#define CALLS_BETWEEN_CHECKS 4096

/* Under a budget, the hidden calls of a function are counted once it has had so many. */
#define HIDDEN_CALLS_TO_COUNT 256

#define ENTRY_IS_BUILTIN (1 << 8) /* besides the flags of a verdict */

struct entry {
	const struct py_frame *frame; /* for a built-in, that of its caller */
	const void *code;             /* for a built-in, its definition */
	uint64_t sp;
	uint32_t id; /* 0 unless an event has opened it */
	uint32_t flags;
};

/* A thread holds one only while it has frames, for threads end unseen. */
struct stack {
	struct entry *first, *top, *end;   /* the first is a sentinel */
	const struct py_thread *waits_for; /* made for a thread that has yet to take it */
	uint32_t untimed_calls;
	struct stack *next, *next_idle;
};

static struct stack *all_stacks, *free_stacks, *waiting_stacks;
static uint32_t last_run, run; /* 0 while no reports are wanted */

static __thread struct {
	struct stack *stack;
	uint32_t run; /* in which it took that */
} thread_stack;

#define this_thread of_thread(thread_stack)

void python_frames_stop(void)
{
	shared_store(&run, 0);
}

bool python_frames_are_wanted(void)
{
	return shared_load(&run);
}

static struct stack *new_stack(void)
{
	struct entry *entries = kernel_allocate(FIRST_ROOM);
	struct stack *stack = entries ? python_allocate(sizeof(*stack)) : NULL;

	if (stack) {
		*stack = (struct stack){ entries, entries, entries + FIRST_ROOM / sizeof(*entries),
					 .next = all_stacks };
		all_stacks = stack;
	}
	return stack;
}

/* The one that was made for `owner`, or else an empty one. */
static struct stack *take_stack(const struct py_thread *owner)
{
	struct stack **link = &waiting_stacks;

	python_lock();
	while (*link && (*link)->waits_for != owner)
		link = &(*link)->next_idle;
	link = *link ? link : &free_stacks;

	struct stack *stack = *link;

	if (stack)
		*link = stack->next_idle;
	else
		stack = new_stack();
	python_unlock();
	if (stack)
		stack->waits_for = NULL;
	return stack;
}

static void put_stack(struct stack *stack, struct stack **list)
{
	python_lock();
	stack->next_idle = *list;
	*list = stack;
	python_unlock();
}

static bool make_room(struct stack *stack, size_t count)
{
	size_t depth = (size_t)(stack->top - stack->first);
	size_t room = (size_t)(stack->end - stack->first), new_room = room;

	while (depth + count >= new_room)
		new_room *= 2;
	if (new_room == room)
		return true;

	long moved = kernel_call(SYS_mremap, stack->first, room * sizeof(struct entry),
				 new_room * sizeof(struct entry), MREMAP_MAYMOVE);

	if (kernel_failed(moved)) {
		blocks_count(COUNT_LOST_EVENTS);
		return false;
	}
	stack->first = (struct entry *)moved;
	stack->top = stack->first + depth;
	stack->end = stack->first + new_room;
	return true;
}

/* As the fast handlers do it (wire/event.h). */
static inline void write_event(uint32_t word, uint64_t sp)
{
	volatile uint64_t *place = hook_state()->cursor;
	uint64_t cursor = likely(place) ? *place : 0;
	struct event *event = (struct event *)cursor;

	if (unlikely(cursor % BLOCK_SIZE < BLOCK_HEADER_SIZE ||
		     !arch_swap_if_same(place, cursor, cursor + EVENT_SIZE)))
		return stream_write(word, sp);
	event->sp_high = (uint32_t)(sp >> 16);
	event->time_and_sp = (arch_ticks() & EVENT_FIELD_MASK) | sp << 48;
	shared_store(&event->word, word);
	if (unlikely(*place != cursor + EVENT_SIZE))
		stream_report_late(event);
}

static bool is_counted(const struct python_function *function)
{
	uint32_t id = function->verdict.id;

	return (function->verdict.flags & PYTHON_MAY_COUNT) &&
	       (python.setup.counts_always || (blocks_pool()->culled[id / 64] >> id % 64 & 1));
}

/* What a frame is about to run, as push() needs it. */
struct call {
	const struct py_frame *frame;
	struct py_object *builtin; /* or NULL */
	struct python_function *function;
	uint64_t sp;
	uint32_t how;
	bool is_from_program;
};

/* The budget may have given up on a function that it had made us count. */
static void count_call(const struct call *call, bool is_hidden)
{
	struct python_function *function = call->function;

	if (is_hidden && !function->verdict.id) {
		if (++function->hidden_calls % HIDDEN_CALLS_TO_COUNT == 0)
			python_function_ask(function, call->frame, call->builtin);
		return;
	}
	if (!(function->verdict.flags & PYTHON_MAY_COUNT))
		return;
	stream_count(function->verdict.id * python.setup.counters_per_function + is_hidden,
		     call->sp);
	if (python.setup.counters_per_function > 1 && is_counted(function) &&
	    function->culls_seen != shared_load(&blocks_pool()->culled_count))
		python_function_ask(function, call->frame, call->builtin);
}

static void pass_untimed(struct stack *stack, const struct call *call, bool is_hidden)
{
	if (call->how == INTERPRETED_ABRUPTLY)
		return;
	if (!call->how && (!is_hidden || python.setup.counters_per_function > 1))
		count_call(call, is_hidden);
	if (++stack->untimed_calls % CALLS_BETWEEN_CHECKS == 0 && python_frames_are_wanted() &&
	    (!blocks_have_reader() || python_pauses_spend(CALLS_BETWEEN_CHECKS)))
		python_frames_stop();
}

/* The interpreter's own start is left out, even with -l. */
static bool is_shown(const struct call *call)
{
	if (call->function->verdict.flags & PYTHON_IS_PROGRAM)
		return true;
	return python.setup.shows_library_inside
		       ? python_functions.has_met_program || python.setup.is_attached
		       : python.setup.shows_library_calls && call->is_from_program;
}

/* Returns the id, if the call's end needs an event too. */
static uint32_t report_entry(struct stack *stack, const struct call *call)
{
	const struct python_verdict *verdict = &call->function->verdict;
	bool shows = is_shown(call);

	if (shows && unlikely(!verdict->id) && !(verdict->flags & PYTHON_IS_IGNORED)) {
		python_function_ask(call->function, call->frame, call->builtin);
		if (!verdict->id && !(verdict->flags & PYTHON_IS_IGNORED) && blocks_have_reader())
			blocks_count(COUNT_DROPPED_EVENTS);
	}
	if (unlikely(verdict->flags & PYTHON_IS_IGNORED))
		return 0;
	if (!shows || unlikely(!verdict->id || is_counted(call->function))) {
		pass_untimed(stack, call, !shows);
		return 0;
	}

	uint32_t word = event_word(EVENT_INTERPRETED_CALL, verdict->id) | call->how;

	if (unlikely(verdict->arguments) && !call->how)
		python_write_call(word, call->sp, call->frame, verdict->arguments);
	else if (likely(!stack->waits_for))
		write_event(word, call->sp);
	return verdict->id;
}

/* There must be room. */
static void push(struct stack *stack, const struct call *call)
{
	uint32_t id = report_entry(stack, call);

	*++stack->top = (struct entry){
		call->frame,
		call->builtin ? (const void *)py_definition_of(call->builtin)
			      : py_frame_code(call->frame),
		call->sp,
		id,
		call->builtin ? ENTRY_IS_BUILTIN : call->function->verdict.flags,
	};
}

static void pop(struct stack *stack, uint32_t how, struct py_object *result)
{
	const struct entry *entry = stack->top--;
	uint32_t word = event_word(EVENT_INTERPRETED_RETURN, entry->id) | how;

	if (unlikely(entry->flags & PYTHON_KEEPS_RESULT) && entry->id && !how && result)
		python_write_return(word, entry->sp, result);
	else if (entry->id)
		write_event(word, entry->sp);
}

/* From 3.12 on, the chain also has a frame for each loop, which lies on the C stack. */
static bool starts_loop(const struct py_frame *frame)
{
	return python.layout.frame.owner &&
	       py_field(uint8_t, frame, python.layout.frame.owner) >= OWNED_BY_LOOP;
}

/* Another kind of frame without a function checks what __init__ returns. */
static bool runs_code(const struct py_frame *frame)
{
	return !python.layout.frame.owner ||
	       (!starts_loop(frame) &&
		py_frame_reference(frame, python.layout.frame.function) != python.none);
}

static bool is_listed(const struct py_frame *frame)
{
	return runs_code(frame) && !(python_function_of(frame)->verdict.flags & PYTHON_IS_IGNORED);
}

/*
 * Walks outwards from the frame of a call, to `stop` or else to the first frame that belongs in the
 * list. It returns that, and fills in what it has learnt of the call on the way.
 */
static const struct py_frame *find_caller(struct call *call, const struct entry *stop)
{
	const struct py_frame *frame = py_frame_previous(call->frame), *nearest = NULL;
	uint64_t loop = 0;

	for (; frame && frame != stop->frame && !is_listed(frame);
	     frame = py_frame_previous(frame)) {
		loop = loop ?: starts_loop(frame) ? (uint64_t)frame : 0;
		nearest = nearest ?: runs_code(frame) ? frame : NULL;
	}
	if (!nearest && frame == stop->frame)
		call->is_from_program = stop->flags & PYTHON_IS_PROGRAM;
	else
		call->is_from_program =
			(nearest || frame) &&
			(python_function_of(nearest ?: frame)->verdict.flags & PYTHON_IS_PROGRAM);
	if (python.layout.frame.owner)
		call->sp = loop ?: frame == stop->frame && stop->sp ? stop->sp : call->sp;
	return frame;
}

/* Makes the list end with `innermost`, which may be NULL, or with a built-in that it has called. */
static void put_right(struct stack *stack, const struct py_frame *innermost, uint64_t sp,
		      uint32_t how)
{
	size_t count = 0, kept = 0;

	for (const struct py_frame *frame = innermost; frame; frame = py_frame_previous(frame))
		count++;
	if (!make_room(stack, 2 * count + 1))
		return;

	/* The chain goes into the far end of the list's room, outermost first. */
	struct entry *chain = stack->end, *entry = stack->first + 1;

	for (const struct py_frame *frame = innermost; frame; frame = py_frame_previous(frame))
		if (is_listed(frame))
			(--chain)->frame = frame;
	count = (size_t)(stack->end - chain);
	for (; entry <= stack->top; entry++) {
		if (entry->flags & ENTRY_IS_BUILTIN) {
			if (entry->frame != entry[-1].frame)
				break;
		} else if (kept < count && entry->frame == chain[kept].frame &&
			   entry->code == py_frame_code(entry->frame)) {
			kept++;
		} else {
			break;
		}
	}
	while (stack->top >= entry)
		pop(stack, INTERPRETED_SWITCHES, NULL);
	for (; kept < count && python_frames_are_wanted(); kept++) {
		struct call call = { chain[kept].frame, NULL, python_function_of(chain[kept].frame),
				     sp, .how = how };

		find_caller(&call, stack->top);
		push(stack, &call);
	}
}

/* `outer` is the frame that the list should end with. */
static struct stack *begin_stack(const struct py_frame *outer, uint64_t sp)
{
	uint32_t now = shared_load(&run);
	bool is_first = this_thread->run != now;

	this_thread->stack = now ? take_stack(python.thread_get()) : NULL;
	this_thread->run = now;
	if (this_thread->stack && this_thread->stack->top == this_thread->stack->first)
		put_right(this_thread->stack, outer, sp,
			  is_first ? INTERPRETED_ABRUPTLY : INTERPRETED_SWITCHES);
	return this_thread->stack;
}

static struct stack *own_stack(const struct py_frame *outer, uint64_t sp)
{
	return likely(this_thread->run == run && this_thread->stack) ? this_thread->stack
								     : begin_stack(outer, sp);
}

static void give_back_if_empty(struct stack *stack)
{
	if (unlikely(stack->top == stack->first)) {
		this_thread->stack = NULL;
		put_stack(stack, &free_stacks);
	}
}

static enum python_outcome outcome_without_stack(void)
{
	if (!python_frames_are_wanted())
		return PYTHON_STOPPED;
	blocks_count(COUNT_LOST_EVENTS);
	return PYTHON_GO_ON;
}

static void place_call(struct stack *stack, struct call *call)
{
	const struct py_frame *caller = find_caller(call, stack->top);

	if (caller != stack->top->frame) {
		put_right(stack, caller, call->sp, INTERPRETED_SWITCHES);
		find_caller(call, stack->top);
	}
}

static __attribute__((noinline)) enum python_outcome enter_slowly(const struct py_frame *frame,
								  uint32_t how, uint64_t sp)
{
	sp = sp ?: py_thread_loop(python.thread_get());

	const struct py_frame *previous = py_frame_previous(frame);
	struct stack *stack = own_stack(previous, sp);

	if (unlikely(!stack))
		return outcome_without_stack();

	struct call call = { frame, NULL, python_function_of(frame),
			     sp,    how,  stack->top->flags & PYTHON_IS_PROGRAM };

	if (unlikely(call.function->verdict.flags & PYTHON_IS_IGNORED)) {
		give_back_if_empty(stack);
		return PYTHON_UNWANTED;
	}
	if (unlikely(previous != stack->top->frame))
		place_call(stack, &call);
	else if (python.layout.frame.owner && previous)
		call.sp = stack->top->sp;
	if (likely(stack->top + 1 < stack->end) || make_room(stack, 1))
		push(stack, &call);
	return PYTHON_GO_ON;
}

/* It serves a program's function that is timed and has no values by itself. */
enum python_outcome python_enter(const struct py_frame *frame, uint32_t how, uint64_t sp)
{
	struct stack *stack = this_thread->stack;
	struct py_object *code = py_frame_code(frame);
	const struct python_function *function = python_function_known(code);

	if (unlikely(this_thread->run != run || !stack || !function))
		return enter_slowly(frame, how, sp);

	struct entry *top = stack->top;

	if (unlikely(py_frame_previous(frame) != top->frame || !top->sp || top + 1 == stack->end ||
		     !function->is_plain))
		return enter_slowly(frame, how, sp);
	sp = python.layout.frame.owner || !sp ? top->sp : sp;
	top[1] = (struct entry){ frame, code, sp, function->verdict.id, function->verdict.flags };
	stack->top = top + 1;
	write_event(event_word(EVENT_INTERPRETED_CALL, function->verdict.id) | how, sp);
	return PYTHON_GO_ON;
}

/* Makes the list end with the frame itself. False if that does not belong there. */
static bool reach_frame(struct stack *stack, const struct py_frame *frame, uint64_t sp)
{
	if (!is_listed(frame))
		return false;
	if (stack->top->frame != frame)
		put_right(stack, frame, sp, INTERPRETED_SWITCHES);
	while (stack->top->flags & ENTRY_IS_BUILTIN)
		pop(stack, INTERPRETED_ABRUPTLY, NULL);
	return stack->top->frame == frame;
}

static bool ends_with(const struct stack *stack, const struct py_frame *frame)
{
	return stack->top->frame == frame && !(stack->top->flags & ENTRY_IS_BUILTIN);
}

static __attribute__((noinline)) enum python_outcome
leave_slowly(const struct py_frame *frame, uint32_t how, uint64_t sp, struct py_object *result)
{
	struct stack *stack = own_stack(frame, sp);
	enum python_outcome outcome = PYTHON_GO_ON;

	if (unlikely(!stack))
		return outcome_without_stack();
	if (likely(ends_with(stack, frame)) || reach_frame(stack, frame, sp)) {
		pop(stack, how, result);
	} else if (!is_listed(frame)) {
		/* Its calls that are still open will not report their ends. */
		if (python.layout.frame.owner)
			put_right(stack, py_frame_previous(frame), sp, INTERPRETED_SWITCHES);
		outcome = PYTHON_UNWANTED;
	}
	give_back_if_empty(stack);
	return outcome;
}

enum python_outcome python_leave(const struct py_frame *frame, uint32_t how, uint64_t sp,
				 struct py_object *result)
{
	struct stack *stack = this_thread->stack;

	if (unlikely(this_thread->run != run || !stack))
		return leave_slowly(frame, how, sp, result);

	struct entry *top = stack->top;

	if (unlikely(top->frame != frame || top - 1 == stack->first ||
		     (top->flags & (ENTRY_IS_BUILTIN | PYTHON_KEEPS_RESULT))))
		return leave_slowly(frame, how, sp, result);
	stack->top = top - 1;
	if (top->id)
		write_event(event_word(EVENT_INTERPRETED_RETURN, top->id) | how, top->sp);
	return PYTHON_GO_ON;
}

enum python_outcome python_enter_builtin(const struct py_frame *frame, struct py_object *callable,
					 uint64_t sp)
{
	struct stack *stack = own_stack(frame, sp);

	if (unlikely(!stack))
		return outcome_without_stack();

	struct call call = { frame, callable, .sp = sp };

	if (likely(ends_with(stack, frame)) || reach_frame(stack, frame, sp)) {
		call.is_from_program = stack->top->flags & PYTHON_IS_PROGRAM;
		call.sp = python.layout.frame.owner ? stack->top->sp : sp;
	} else {
		place_call(stack, &call);
		call.is_from_program = python_function_of(frame)->verdict.flags & PYTHON_IS_PROGRAM;
	}
	call.function = python_builtin_look_up(callable);

	if (call.function->verdict.flags & PYTHON_IS_IGNORED)
		return PYTHON_UNWANTED;
	if (likely(stack->top + 1 < stack->end) || make_room(stack, 1))
		push(stack, &call);
	return PYTHON_GO_ON;
}

void python_leave_builtin(const struct py_frame *frame, struct py_object *callable, uint32_t how,
			  uint64_t sp)
{
	struct stack *stack = own_stack(frame, sp);

	if (unlikely(!stack))
		return;
	if (unlikely(stack->top->frame != frame))
		put_right(stack, frame, sp, INTERPRETED_SWITCHES);
	if (stack->top->frame == frame && stack->top->code == py_definition_of(callable))
		pop(stack, how, NULL);
	give_back_if_empty(stack);
}

/* Makes the thread's list for it, and adds what is shown of that to the request. */
static void adopt_thread(const struct py_thread *owner, struct buffer *request)
{
	uint64_t ident = py_field(uint64_t, owner, python.layout.thread.ident);
	uint32_t tid = identity_tid_at(arch_thread_pointer() + ident - python.get_thread_ident());
	struct stack *stack = tid ? take_stack(owner) : NULL;

	if (!stack)
		return;
	stack->waits_for = owner;
	put_right(stack, py_thread_frame(owner), py_thread_loop(owner), INTERPRETED_ABRUPTLY);
	for (const struct entry *entry = stack->first; entry <= stack->top; entry++)
		if (entry->id)
			buffer_add(request,
				   &(struct python_open_frame){ entry->sp, tid, entry->id },
				   sizeof(struct python_open_frame));
	put_stack(stack, &waiting_stacks);
}

/* Where threads cannot be stopped, each finds its own frames at its first report. */
static void adopt_threads(void)
{
	void *interpreter = python.interpreter_main();
	bool must_stop = python.setup.is_free_threaded;
	struct buffer request = {};

	if (must_stop && !(python.stop_the_world && python.start_the_world))
		return;
	python_begin_request(&request, PYTHON_TELL_FRAMES);

	size_t empty_size = request.size;

	if (must_stop)
		python.stop_the_world(interpreter);
	for (struct py_thread *each = python.thread_head(interpreter); each;
	     each = python.thread_next(each))
		if (py_thread_frame(each))
			adopt_thread(each, &request);
	if (must_stop)
		python.start_the_world(interpreter);
	if (request.size > empty_size)
		request_send(&request, false);
	buffer_free(&request);
}

void python_frames_start(void)
{
	free_stacks = waiting_stacks = NULL;
	for (struct stack *stack = all_stacks; stack; stack = stack->next) {
		stack->top = stack->first;
		put_stack(stack, &free_stacks);
	}
	shared_store(&run, ++last_run);
	adopt_threads();
}
