/* orders: carries out the orders of a recorder that has borrowed a thread (wire/order.h). */
#include "arch/resumption.h"
#include "libmcount/blocks.h"
#include "libmcount/connect.h"
#include "libmcount/go/goroutines.h"
#include "libmcount/identity.h"
#include "libmcount/kernel.h"
#include "libmcount/loader.h"
#include "libmcount/own_memory.h"
#include "libmcount/patch/changes.h"
#include "libmcount/python/python.h"
#include "libmcount/session.h"
#include "libmcount/sites.h"
#include "libmcount/start.h"
#include "libmcount/stream.h"
#include "libmcount/taps/crash.h"
#include "libmcount/thread_storage.h"

static _Alignas(64) uint8_t order_stack[128 << 10];

/* The recorder reads these after the order, so they live until the next. */
static struct buffer changes, moves;

/*
 * The process's id during an order, or 0. A forked child may find its parent's. The release store
 * that ends an order pairs with the exchange that begins the next.
 */
static uint32_t busy_mark;

static bool has_changed_code(void)
{
	const struct process_module *module = modules_first();

	while (module && !module->is_changed)
		module = module->next;
	return module;
}

/* False if it is too early. */
static bool note_program(const struct order_program *program)
{
	/* glibc's setjmp() has its guard from there, and cannot be asked without a loader. */
	if (!loader_has_loaded_us() && program->random)
		arch_jump_sample.sp = ((const uint64_t *)program->random)[1];
	return loader_note_program(program);
}

static enum order_result start(const struct order *order)
{
	thread_storage_lend_pointer();
	return note_program(&order->program) && start_mapped(order) ? ORDER_DONE : ORDER_FAILED;
}

static enum order_result join(struct order *order)
{
	struct welcome welcome = {};

	/* A recorder may have been killed between ORDER_LEAVE and writing the code back. */
	if (session_is_open() || has_changed_code()) {
		kernel_call(SYS_close, order->socket);
		return blocks_have_reader() ? ORDER_TAKEN : ORDER_LEAVE_FIRST;
	}
	if (!note_program(&order->program)) {
		kernel_call(SYS_close, order->socket);
		return ORDER_BUSY;
	}
	own_memory_expect_locks();

	int descriptor = connect_to_recorder(order->invitation, order->socket, &welcome);

	if (descriptor < 0 || !session_open(descriptor, &welcome, order->vdso))
		return ORDER_FAILED;
	__atomic_fetch_or(&blocks_pool()->forbidden, order->forbidden, __ATOMIC_SEQ_CST);
	return ORDER_DONE;
}

static void list_flag(const struct process_module *module)
{
	struct code_change flag = { (uint64_t)&module->is_changed, .size = sizeof(bool), STAGE_FLAG,
				    .after = { 1 } };

	buffer_add(&changes, &flag, sizeof(flag));
}

/* A call may be in flight from the time of another plan, whose ids meant other functions. */
static void renumber_returns(void)
{
	for (struct arch_site *site = arch_sites + 1; site < arch_sites + sites_end(); site++) {
		const struct arch_hook *hook = hook_of_serial(site->serial);

		if (hook->module)
			site->return_word = (site->return_word & ~(uint32_t)EVENT_ID_MASK) |
					    (hook->module->is_loaded ? hook->patch->id : 0);
	}
}

static enum order_result prepare(void)
{
	loader_prepare();
	renumber_returns();
	for (const struct process_module *module = modules_first(); module; module = module->next) {
		if (module->is_loaded && !module->is_changed) {
			list_flag(module);
			buffer_add(&changes, module->changes,
				   module->change_count * sizeof(*module->changes));
			changes_list_moves(module, &moves);
		}
	}
	return ORDER_DONE;
}

/* A word by which the frame returns through a slot, as if it had been called through one, or 0. */
static uint64_t adopt_frame(const struct return_place *place)
{
	uint64_t address = arch_plain_address(place->word);
	struct arch_site model = {
		.return_address = address,
		.target = (uint64_t)arch_sample_function,
		.return_word = event_word(EVENT_RETURN, 0),
		.call_word = event_word(EVENT_CALL, 0),
	};
	enum arch_origin origin;

	if (site_of_slot(address))
		return place->word;

	/* Wrong CFI may have led to a function pointer, which no call precedes. */
	if (arch_has_shadow_stack() || !sites_allow_slots() ||
	    !modules_find_origin(address, &origin) || origin == ORIGIN_MADE_UP ||
	    arch_signed_address(address, place->sp, place->key) != place->word)
		return 0;
	model.link = site_rank_for(origin);

	const struct arch_site *site = sites_find(address, 0) ?: sites_add(&model);

	if (!site)
		return 0;
	return arch_signed_address(arch_slot_return_address(site), place->sp, place->key);
}

static enum order_result begin(const struct order *order)
{
	struct return_place *places = (struct return_place *)order->input.address;

	if (!loader_is_up_to_date())
		return ORDER_TOO_EARLY;
	for (size_t i = 0; i < order->input.count; i++)
		places[i].word = adopt_frame(&places[i]);
	goroutines_forget();
	blocks_set_duration(order->duration_ns);
	stream_pause(false);
	crash_watch(false);
	return ORDER_DONE;
}

static enum order_result withdraw(bool leaves)
{
	if (!loader_is_idle())
		return ORDER_TOO_EARLY;
	crash_stop_watching();
	for (struct process_module *module = modules_first(); module; module = module->next) {
		if (module->is_changed) {
			list_flag(module);
			changes_list_withdrawals(module, &changes);
		}
		module->is_loaded = false;
	}
	if (leaves)
		session_close();
	return ORDER_DONE;
}

static enum order_result unpatch(const struct order *order)
{
	if (!loader_is_idle())
		return ORDER_TOO_EARLY;
	for (struct process_module *module = modules_first(); module; module = module->next)
		if (module->is_changed && module->is_loaded)
			changes_list_unpatching(module, (const uint32_t *)order->input.address,
						order->input.count, &changes);
	return ORDER_DONE;
}

static enum order_result carry_out(struct order *order)
{
	switch (order->type) {
	case ORDER_JOIN:
		return join(order);
	case ORDER_START:
		return start(order);
	case ORDER_PREPARE:
		return prepare();
	case ORDER_PYTHON:
		return python_start_switching() ? ORDER_DONE : ORDER_FAILED;
	case ORDER_BEGIN:
		return begin(order);
	case ORDER_UNPATCH:
		return unpatch(order);
	case ORDER_WITHDRAW:
	case ORDER_LEAVE:
		return withdraw(order->type == ORDER_LEAVE);
	default:
		return ORDER_FAILED;
	}
}

static int run_order(void *unused, size_t also_unused, void *untyped)
{
	struct order *order = untyped;

	(void)unused, (void)also_unused;
	kernel_forbid(order->forbidden);

	uint32_t pid = identity_pid();

	if (shared_exchange(&busy_mark, pid) == pid) {
		if (order->type == ORDER_JOIN)
			kernel_call(SYS_close, order->socket);
		order->result = ORDER_BUSY;
		return 1;
	}
	order->busy_mark = (uint64_t)&busy_mark;
	buffer_free(&changes);
	buffer_free(&moves);
	order->result = carry_out(order);
	if (changes.failed || moves.failed)
		order->result = ORDER_FAILED;
	order->changes = (struct order_list){ (uint64_t)changes.bytes,
					      changes.size / sizeof(struct code_change) };
	order->moves =
		(struct order_list){ (uint64_t)moves.bytes, moves.size / sizeof(struct code_move) };
	shared_store(&busy_mark, 0);
	return 1;
}

const struct runtime_mark runtime_mark = {
	RUNTIME_MAGIC, WIRE_VERSION, run_order, arch_resumption, order_stack + sizeof(order_stack),
	&busy_mark,
};
