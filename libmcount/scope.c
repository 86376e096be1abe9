#include "libmcount/scope.h"

#include "arch/stub.h"
#include "libmcount/blocks.h"
#include "libmcount/stream.h"
#include "libmcount/thread_storage.h"

#define MOST_SCOPES 24
#define OTHER_STACK_DISTANCE (1 << 20) /* as the recorder's nesting has it */
#define ABOVE_ALL ((uint64_t)INT64_MAX)

#define keep_order() __atomic_signal_fence(__ATOMIC_SEQ_CST) /* against this thread's handlers */

/* What holds for the callees of a recorded call. It is one word, for static TLS is scarce. */
struct scope {
	uint64_t sp : 48;
	uint64_t levels : 8; /* that are shown, or SCOPE_ANY_LEVELS */
	uint64_t is_selected : 1, is_muted : 1;
};

static struct scope outermost;

/* Only the calls that have changed something are listed. */
static __thread struct scope_list {
	uint64_t key;     /* under which the rest was written */
	uint64_t busy_sp; /* of the call that is being taken in, or 0 */
	size_t count;
	struct scope scopes[MOST_SCOPES];
} thread_scopes;

void scope_start(const struct welcome *welcome)
{
	outermost = (struct scope){ .levels = (uint8_t)welcome->levels,
				    .is_selected = !welcome->starts_unselected };
}

static uint64_t current_key(void)
{
	return *(const volatile uint64_t *)&blocks_pool()->hide_key;
}

void scope_give_up(void)
{
	if (current_key())
		blocks_pool()->hide_key = 0;
}

bool scope_hides(uint64_t sp)
{
	return hook_state()->hide_limit + current_key() - sp < HIDDEN_RANGE;
}

static struct scope innermost(const struct scope_list *thread)
{
	return thread->count ? thread->scopes[thread->count - 1] : outermost;
}

static bool hides_callees(struct scope scope)
{
	return scope.is_muted || !scope.is_selected || !scope.levels;
}

/* False in a handler that has interrupted a change. Its calls then change nothing and hide nothing.
 */
static inline bool begin_change(struct scope_list *thread, uint64_t sp)
{
	struct hook_state *state = hook_state();
	uint64_t key = current_key();

	if (unlikely(!key)) {
		state->plain_below = state->scope_sp = ABOVE_ALL;
		return false;
	}
	if (unlikely(sp < thread->busy_sp))
		return false;
	state->hide_limit = state->plain_below = 0;
	keep_order();
	thread->busy_sp = sp;
	keep_order();
	if (unlikely(thread->key != key)) {
		thread->key = key;
		thread->count = 0;
	}
	return true;
}

static inline void end_change(struct scope_list *thread)
{
	struct hook_state *state = hook_state();
	struct scope scope = innermost(thread);
	uint64_t sp = thread->count ? scope.sp : ABOVE_ALL;

	state->scope_sp = sp;
	if (!hides_callees(scope))
		state->plain_below = scope.levels == SCOPE_ANY_LEVELS ? sp : 0;
	else if (thread->count)
		state->hide_limit = sp - 1 - thread->key;
	keep_order();
	thread->busy_sp = 0;
}

static inline void drop_scopes_below(struct scope_list *thread, uint64_t sp)
{
	if (thread->count && unlikely(innermost(thread).sp - sp + OTHER_STACK_DISTANCE >
				      2 * (uint64_t)OTHER_STACK_DISTANCE))
		scope_give_up();
	while (thread->count && innermost(thread).sp < sp)
		thread->count--;
}

/* As trace/filter/scope_filter.c does it. */
static inline struct scope scope_after(struct scope scope, const struct plan_patch *patch)
{
	if (scope.is_muted)
		return scope;
	scope.is_muted = (patch->scope_role & SCOPE_MUTES) != 0;
	scope.is_selected |= (patch->scope_role & SCOPE_SELECTS) != 0;
	if (scope.is_selected && (patch->scope_role & SCOPE_SETS_LEVELS))
		scope.levels = patch->levels;
	if (scope.is_selected && scope.levels && scope.levels != SCOPE_ANY_LEVELS)
		scope.levels--;
	return scope;
}

/* It shows all that either of them shows. */
static struct scope wider_of(struct scope a, struct scope b)
{
	a.levels = a.levels > b.levels ? a.levels : b.levels;
	a.is_selected |= b.is_selected;
	a.is_muted &= b.is_muted;
	return a;
}

static bool are_alike(struct scope a, struct scope b)
{
	return a.levels == b.levels && a.is_selected == b.is_selected && a.is_muted == b.is_muted;
}

static inline void add_scope(struct scope_list *thread, uint64_t sp, const struct plan_patch *patch,
			     bool has_own_return)
{
	struct scope outer = innermost(thread), inner = scope_after(outer, patch);

	/* Without its return, a call that hides more might seem to last longer than it does. */
	if (!has_own_return || (patch->scope_role & SCOPE_IS_CONDITIONAL))
		inner = wider_of(inner, outer);

	/* A hidden call outside any hidden range gives its callees one. */
	bool opens_range = has_own_return && hides_callees(inner) &&
			   (!thread->count || outer.sp - sp > HIDDEN_RANGE);

	if (are_alike(inner, outer) && !opens_range)
		return;
	inner.sp = sp;
	if (likely(thread->count < MOST_SCOPES))
		thread->scopes[thread->count++] = inner;
	else
		thread->scopes[MOST_SCOPES - 1] = wider_of(outer, inner);
}

void scope_enter(uint64_t sp, const struct plan_patch *patch, uint32_t call_word)
{
	struct scope_list *thread = of_thread(thread_scopes);
	enum event_kind kind = event_kind_of(call_word);

	if (!begin_change(thread, sp))
		return;
	if (unlikely(kind == EVENT_FIRST_CALL ||
		     (kind == EVENT_HANDLER_CALL && thread->count && sp >= innermost(thread).sp)))
		scope_give_up();
	drop_scopes_below(thread, kind == EVENT_TAIL_CALL ? sp : sp + 1);

	/* A vfork child never returns, and its parent goes on with this state. */
	add_scope(thread, sp, patch,
		  (call_word & ~EVENT_ID_MASK) == EVENT_CALL_WORD && !stream_may_be_vm_child());
	end_change(thread);
}

void scope_leave(uint64_t sp)
{
	struct scope_list *thread = of_thread(thread_scopes);

	if (!begin_change(thread, sp))
		return;
	drop_scopes_below(thread, sp + 1);
	end_change(thread);
}

void scope_lose_return(uint64_t sp)
{
	struct scope_list *thread = of_thread(thread_scopes);

	if (thread->count && innermost(thread).sp == sp)
		scope_give_up();
}
