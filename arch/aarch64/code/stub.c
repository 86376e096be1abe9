/*
 * stub: generates the stubs of arch/stub.h.
 *
 * A far jump takes a register, so every stub pushes x16 and x17. The handlers come back to the end
 * of its first part, which pops them and falls through into the moved code. No stub changes the
 * flags.
 */
#include "arch/stub.h"

#include "arch/aarch64/code/code.h"
#include "arch/aarch64/code/emit.h"

enum {
	X14 = 14,
	X15 = 15,
	SIGN_BIT = 63,
};

/* Into x17. A search of the table needs more registers, so zero leaves it to the callbacks. */
static void load_from_thread(struct stub_writer *writer, int32_t offset)
{
	struct emitter *out = &writer->out;

	if (writer->stub->parts & STUB_USES_TABLE)
		return a64_emit_small_constant(out, A64_X17, 0);
	a64_emit_thread_pointer(out, A64_X16);
	a64_emit_constant(out, A64_32_BITS, A64_X17, (uint32_t)offset);
	a64_emit_load_indexed(out, A64_X17, A64_X16, A64_X17);
}

/* Into x16: sp as it was at the function's entry. */
static void load_sp(struct emitter *out)
{
	a64_emit_add(out, A64_X16, A64_SP, A64_PAIR_SIZE);
}

/* A signal between the exclusive load and the store makes the store fail. */
static void count(struct stub_writer *writer, uint32_t counter)
{
	struct emitter *out = &writer->out;

	load_from_thread(writer, writer->stub->counters_at);
	a64_emit_branch_if_zero(out, A64_X17, stub_address_of(writer, LABEL_UNDECIDED));
	a64_emit_load(out, A64_X, A64_X16, A64_X17, (uint64_t)stub_page_at(counter));
	a64_emit_branch_if_zero(out, A64_X16, stub_address_of(writer, LABEL_UNDECIDED));
	a64_emit_small_constant(out, A64_X17, (uint16_t)stub_counter_at(counter));
	a64_emit_add_registers(out, A64_X16, A64_X16, A64_X17);
	a64_emit_push_pair(out, X14, X15);
	stub_note_pushed(writer, 2 * A64_PAIR_SIZE);

	uint64_t again = emitter_here(out);

	a64_emit_load_exclusive(out, A64_X17, A64_X16);
	a64_emit_add(out, A64_X17, A64_X17, 1);
	a64_emit_store_exclusive(out, X15, A64_X17, A64_X16);
	a64_emit_branch_unless_zero(out, X15, again);
	a64_emit_pop_pair(out, X14, X15);
	stub_note_pushed(writer, A64_PAIR_SIZE);
}

static void go_on_if_hidden(struct stub_writer *writer, enum stub_label otherwise)
{
	struct emitter *out = &writer->out;

	load_from_thread(writer, writer->stub->hide_limit_at);
	a64_emit_constant(out, A64_64_BITS, A64_X16, writer->stub->hide_key);
	a64_emit_load(out, A64_X, A64_X16, A64_X16, 0);
	a64_emit_add_registers(out, A64_X17, A64_X17, A64_X16);
	load_sp(out);
	a64_emit_subtract_registers(out, A64_X17, A64_X17, A64_X16);
	a64_emit_shift_right(out, A64_X17, A64_X17, HIDDEN_RANGE_BITS);
	a64_emit_branch_unless_zero(out, A64_X17, stub_address_of(writer, otherwise));
}

static void go_to_handler(struct stub_writer *writer, uint64_t pointer)
{
	struct emitter *out = &writer->out;

	a64_emit_constant(out, A64_32_BITS, A64_X17, writer->stub->serial);
	a64_emit_adrp(out, A64_X16, pointer);
	a64_emit_load(out, A64_X, A64_X16, A64_X16, pointer % A64_PAGE);
	a64_emit_jump_to_register(out, A64_X16);
}

static void first_part(struct stub_writer *writer)
{
	const struct arch_stub *stub = writer->stub;
	struct emitter *out = &writer->out;
	bool counts = stub->parts & STUB_COUNTS;

	if (stub->parts & STUB_HIDES) {
		go_on_if_hidden(writer, counts ? LABEL_SHOWN : LABEL_TIMED);
		if (stub->parts & STUB_COUNTS_HIDDEN)
			count(writer, stub->counter + 1);
		if (counts)
			a64_emit_jump(out, stub_address_of(writer, LABEL_DONE));
	}
	stub_place(writer, LABEL_SHOWN);
	if (counts) {
		a64_emit_adrp(out, A64_X16, stub->counted_flag);
		a64_emit_load_byte(out, A64_X16, A64_X16, stub->counted_flag % A64_PAGE);
		a64_emit_branch_if_zero(out, A64_X16, stub_address_of(writer, LABEL_TIMED));
		count(writer, stub->counter);
	}
}

static void second_part(struct stub_writer *writer)
{
	const struct arch_stub *stub = writer->stub;
	struct emitter *out = &writer->out;

	stub_place(writer, LABEL_TIMED);
	if (stub->parts & STUB_HIDES) {
		load_from_thread(writer, stub->plain_below_at);
		load_sp(out);
		a64_emit_subtract_registers(out, A64_X17, A64_X16, A64_X17);
		a64_emit_shift_right(out, A64_X17, A64_X17, SIGN_BIT);
		a64_emit_branch_if_zero(out, A64_X17, stub_address_of(writer, LABEL_UNDECIDED));
	}
	go_to_handler(writer, stub->handler_pointer);
	stub_place(writer, LABEL_UNDECIDED);
	go_to_handler(writer, stub->decider_pointer);
}

void a64_generate_stub(struct stub_writer *writer)
{
	const struct arch_stub *stub = writer->stub;
	struct emitter *out = &writer->out;

	if (stub->kept_size && a64_signs_link(a64_word(stub->kept)))
		a64_emit_authenticate(out, a64_word(stub->kept));
	else
		a64_emit_nop(out);
	a64_emit_push_pair(out, A64_X16, A64_X17);
	stub_note_pushed(writer, A64_PAIR_SIZE);
	if (stub->parts)
		first_part(writer);
	else
		go_to_handler(writer, stub->handler_pointer);
	stub_place(writer, LABEL_DONE);
	a64_emit_landing_pad(out);
	a64_emit_pop_pair(out, A64_X16, A64_X17);
	stub_place(writer, LABEL_MOVED_CODE);
	if (stub->parts)
		second_part(writer);
	stub_place(writer, LABEL_END);
}
