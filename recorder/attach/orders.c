#include "recorder/attach/orders.h"

#include "wire/sandbox.h"

#define LONGEST_LIST (1 << 26)
#define STACK_FOR_AN_ORDER (8 << 10)

void order_outcome_free(struct order_outcome *outcome)
{
	vec_free(&outcome->changes);
	vec_free(&outcome->moves);
}

static void work(void *recorder)
{
	recorder_work(recorder);
}

void keep_recorder_working(struct halt_timeout *timeout, struct recorder *recorder)
{
	timeout->meanwhile = work;
	timeout->context = recorder;
}

#define read_list(memory, list, vec)                                                               \
	((list).count <= LONGEST_LIST &&                                                           \
	 (vec_resize(vec, (list).count),                                                           \
	  process_read(memory, (list).address, (vec)->items, (vec)->count * vec_item_size(vec))))

static void clear_busy_mark(int memory, const struct remote_call *remote)
{
	struct order order;

	if (process_read(memory, remote->data, &order, sizeof(order)) && order.busy_mark)
		process_write(memory, order.busy_mark, &(uint32_t){ 0 }, sizeof(uint32_t));
}

struct error *order_give(const struct target *target, struct remote_call *remote,
			 struct order *order, bool holds_lists, struct order_outcome *out)
{
	int memory = target->halt.memory;
	struct error *err = NULL;

	vec_for_each(thread, &target->halt.threads)
		order->forbidden |= thread->forbidden;
	if (!process_write(memory, remote->data, order, sizeof(*order)))
		return error_errno("cannot write to the memory of process %d", target->pid);
	if (holds_lists && target->can_dlopen)
		err = remote_call_run(remote, NULL, target_libc_function(target, "dl_iterate_phdr"),
				      target->run_order, remote->data);
	else
		err = remote_call_run(remote, NULL, target->run_order, 0, 0, remote->data);
	if (err && !remote->is_stuck)
		clear_busy_mark(memory, remote);
	if (err)
		return err;
	if (!process_read(memory, remote->data, order, sizeof(*order)) ||
	    !read_list(memory, order->changes, &out->changes) ||
	    !read_list(memory, order->moves, &out->moves))
		return error_errno("cannot read the memory of process %d", target->pid);
	out->result = order->result;
	return NULL;
}

/* These orders take no lock, so any thread with enough stack will do. */
static struct halted_thread *choose_thread(const struct target *target, size_t data_size)
{
	struct halted_thread *chosen = NULL;

	vec_for_each(thread, &target->halt.threads)
		if (!(thread->forbidden & sandbox_needed(NEEDED_TO_BORROW)) &&
		    target_stack_room(target, thread) >=
			    REMOTE_CALL_STACK_SIZE + STACK_FOR_AN_ORDER + data_size &&
		    (!chosen || arch_thread_is_waiting(&thread->state, 0)))
			chosen = thread;
	return chosen;
}

struct error *order_give_halted(struct target *target, struct order order, struct order_input input,
				struct order_outcome *out)
{
	size_t input_size = input.count * input.item_size;
	struct halted_thread *thread = choose_thread(target, sizeof(struct order) + input_size);
	uint64_t forbidden = target->halt.threads.count ? sandbox_needed(NEEDED_TO_BORROW) : 0;

	vec_for_each(each, &target->halt.threads)
		forbidden &= each->forbidden;
	if (forbidden)
		return target_explain_sandbox(target, forbidden);
	out->result = ORDER_TOO_EARLY;
	if (target_is_stack_taken(target))
		out->result = ORDER_BUSY;
	if (!thread || out->result == ORDER_BUSY)
		return target->halt.threads.count ? NULL
						  : error_new("process %d has ended", target->pid);

	auto_cleanup(remote_call_end) struct remote_call remote =
		target_remote_call(target, thread, sizeof(struct order) + input_size);
	struct error *err = remote_call_begin(&remote);

	order.input = (struct order_list){ remote.data + sizeof(order), input.count };
	if (err)
		return err;
	if (!process_write(target->halt.memory, order.input.address, input.items, input_size))
		return error_errno("cannot write to the memory of process %d", target->pid);
	err = order_give(target, &remote, &order, false, out);
	if (!err && !process_read(target->halt.memory, remote.data + sizeof(order), input.items,
				  input_size))
		return error_errno("cannot read the memory of process %d", target->pid);
	return err;
}
