#include "libmcount/dispatch.h"

#include "libmcount/blocks.h"
#include "libmcount/capture/capture.h"
#include "libmcount/module.h"
#include "libmcount/scope.h"
#include "libmcount/sites.h"
#include "libmcount/stream.h"
#include "libmcount/taps/late_slot.h"
#include "libmcount/taps/taps.h"

/* The time that capturing takes is not counted as the function's. */
void dispatch_write_event(const struct arch_hook *hook, const struct arch_registers *registers,
			  uint32_t word, uint64_t sp)
{
	bool is_return = event_kind_of(word) == EVENT_RETURN;
	struct capture_code program = hook_program(hook, is_return);

	if (!program.size)
		return stream_write(word, sp);

	uint64_t time = is_return ? stream_now() : 0;
	size_t room = capture_room(program.bytes, program.size);
	struct draft draft;
	void *out = draft_open(&draft, word, sp, room);

	if (!out)
		return;

	size_t size =
		capture_run(program.bytes, program.size, registers, hook->module->bias, out, room);

	draft_close(&draft, is_return ? time : stream_now(), size);
}

static void write_event(const struct arch_hook *hook, const struct arch_registers *registers,
			uint32_t word)
{
	dispatch_write_event(hook, registers, word, arch_sp(registers));
}

/* Fills in what depends on the caller. Returns whether the site is worth keeping. */
static bool describe_caller(struct arch_site *site, bool needs_own_return)
{
	static const uint8_t kinds[] = {
		[ORIGIN_CALL] = EVENT_CALL,
		[ORIGIN_SIGNAL] = EVENT_HANDLER_CALL,
		[ORIGIN_MADE_UP] = EVENT_FIRST_CALL,
	};
	const struct arch_site *outer = site_of_slot(site->return_address);
	enum arch_origin origin;

	if (outer) {
		uint32_t rank = ((outer->link & SITE_RANK_MASK) ?: SITE_TOP_RANK) - 1;

		site->link = rank;
		site->call_word |= event_word(EVENT_TAIL_CALL, 0);
		if (!needs_own_return || !rank)
			site->call_word |= EVENT_NO_SLOT;
		return true;
	}

	bool is_ordinary =
		modules_find_origin(site->return_address, &origin) && sites_allow_slots();

	site->link = site_rank_for(origin);
	site->call_word |= event_word(kinds[origin], is_ordinary ? 0 : EVENT_NO_SLOT);

	/* A JIT makes call sites without end, and must leave some for the rest of the program. */
	return is_ordinary || sites_are_half_free();
}

static const struct arch_site *make_site(const struct arch_hook *hook, struct arch_site *model)
{
	const struct plan_patch *patch = hook->patch;
	bool captures_return = hook_program(hook, true).size;
	const struct arch_site *site;

	model->target = tap_target(hook);
	model->return_word =
		event_word(EVENT_RETURN, patch->id) | (captures_return ? EVENT_HAS_PAYLOAD : 0) |
		(patch->scope_role ? RETURN_ENDS_SCOPE : 0) |
		((patch->flags & PATCH_RETRACTS) && !captures_return ? RETURN_MAY_RETRACT : 0);
	model->call_word = patch->id | (patch->flags & PATCH_NO_SLOT ? EVENT_NO_SLOT : 0);
	if (site_of_slot(model->return_address))
		model->call_word |= patch->flags & PATCH_RETRACTS ? 0 : EVENT_STAYS;
	else if (patch->flags & PATCH_CALLS_NOTHING)
		model->call_word |= EVENT_CALLS_NOTHING;
	if (patch->tap == TAP_LATE_SLOT && !late_slot_is_possible())
		model->call_word |= EVENT_NO_SLOT;
	if (describe_caller(model, captures_return) && (site = sites_add(model)))
		return site;
	if (!(model->call_word & EVENT_NO_SLOT))
		blocks_count(COUNT_CALLS_WITHOUT_SLOT);
	model->call_word |= EVENT_NO_SLOT;
	return model;
}

/* For a function that looks at its return address, reached by a tail call from a traced one. */
static bool restore_return_address(struct arch_registers *registers)
{
	uint64_t *place = arch_return_address(registers);
	const struct arch_site *site = site_of_slot(*place);

	if (!site || arch_has_shadow_stack())
		return false;
	for (; site; site = site_of_slot(*place))
		*place = site->return_address;
	scope_lose_return(arch_sp(registers));
	stream_write_note(NOTE_NO_RETURN, arch_sp(registers), NULL, 0);
	return true;
}

static uint64_t trace_call(const struct arch_hook *hook, struct arch_registers *registers,
			   uint32_t serial)
{
	struct arch_site model = { .return_address = *arch_return_address(registers),
				   .serial = serial };
	const struct arch_site *site =
		sites_find(model.return_address, serial) ?: make_site(hook, &model);

	if (hook->patch->scope_role)
		scope_enter(arch_sp(registers), hook->patch, site->call_word);
	if (serial)
		write_event(hook, registers, site->call_word);
	if (hook->patch->tap != TAP_LATE_SLOT || (site->call_word & EVENT_NO_SLOT))
		return site_next(site);
	late_slot_expect(arch_return_address(registers), site);
	return site->target;
}

/* A slot's address must not get into the context that the function saves. */
static void trace_call_and_return(const struct arch_hook *hook, struct arch_registers *registers)
{
	uint32_t id = hook->patch->id;
	uint64_t *result = &registers->general[ARCH_RESULT_REGISTER], own = *result;

	write_event(hook, registers, event_word(EVENT_CALL, id));
	*result = 0;
	write_event(hook, registers, event_word(EVENT_RETURN, id));
	*result = own;
}

/* For a call that its stub would have counted, if the thread had had that page of counters. */
static bool count_call(const struct arch_hook *hook, struct arch_registers *registers)
{
	const struct plan_patch *patch = hook->patch;
	uint64_t sp = arch_sp(registers);

	if ((patch->stub_parts & STUB_COUNTS_HIDDEN) && scope_hides(sp)) {
		stream_count(patch->counter + 1, sp);
		return true;
	}
	if (!(patch->stub_parts & STUB_COUNTS) || !hook_is_counted(hook))
		return false;

	/* The function may have been culled just after decide() opened a scope for this call. */
	if (patch->scope_role && !site_of_slot(*arch_return_address(registers)))
		scope_leave(sp);
	stream_count(patch->counter, sp);
	return true;
}

static uint64_t enter(struct arch_registers *registers, uint32_t serial)
{
	const struct arch_hook *hook = hook_of_serial(serial);
	const struct plan_patch *patch = hook->patch;

	if (patch->stub_parts && (!hook->writer || count_call(hook, registers)))
		return hook->target;

	bool was_restored =
		(patch->flags & PATCH_READS_RETURN) && restore_return_address(registers);
	bool is_traced = (patch->flags & PATCH_TRACED) &&
			 !(patch->tap && hook->module->states[hook - hook->module->hooks].was_left);
	uint64_t next = 0;

	/* A site for such a tail call would let the next one take the fast path. */
	if (is_traced && was_restored && (patch->scope_role & ~SCOPE_FOLLOWED))
		scope_give_up();
	if (is_traced && was_restored)
		write_event(hook, registers,
			    event_word(EVENT_TAIL_CALL, patch->id) | EVENT_NO_SLOT);
	else if (is_traced && patch->tap == TAP_RETURNS_ZERO)
		trace_call_and_return(hook, registers);
	else if (is_traced)
		next = trace_call(hook, registers, serial);
	if (patch->tap)
		tap_observe(hook, registers);
	return next ?: tap_target(hook);
}

static void leave(struct arch_registers *registers, uint32_t serial, uint32_t word)
{
	if (word & RETURN_ENDS_SCOPE)
		scope_leave(arch_sp(registers));
	write_event(hook_of_serial(serial), registers,
		    word & ~(RETURN_ENDS_SCOPE | RETURN_MAY_RETRACT));
}

/* A first call from a site, and a count, take the whole of enter(). */
static arch_handler *decide(uint64_t sp, uint64_t return_address, uint32_t serial)
{
	const struct arch_hook *hook = hook_of_serial(serial);
	const struct plan_patch *patch = hook->patch;
	arch_handler *writer = shared_load(&hook->writer);

	if (!writer)
		return hook_skipping_handler(hook);
	if (!patch->scope_role || ((patch->stub_parts & STUB_COUNTS) && hook_is_counted(hook)) ||
	    ((patch->stub_parts & STUB_COUNTS_HIDDEN) && scope_hides(sp)))
		return arch_enter_slowly;

	const struct arch_site *site = sites_find(return_address, serial);

	if (!site)
		return arch_enter_slowly;
	scope_enter(sp, patch, site->call_word);
	return writer;
}

void dispatch_start(void)
{
	arch_callbacks =
		(struct arch_callbacks){ enter, leave, stream_report_late, decide, scope_leave };
}
