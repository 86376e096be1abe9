/*
 * stub: generates the stubs of arch/stub.h.
 *
 * They borrow rax, and rcx for a thread's state in the table. They keep these in the red zone,
 * which is free at a function's entry and which a signal's handler leaves alone.
 */
#include "arch/stub.h"

#include "arch/x86_64/code/code.h"
#include "arch/x86_64/code/emit.h"

/* arch_find_state() uses the three words above these. */
#define SAVED_RAX memory_at(X86_RSP, -32)
#define SAVED_FLAGS memory_at(X86_RSP, -40)
#define SAVED_RCX memory_at(X86_RSP, -48)
#define SERIAL_SIZE 8

static void borrow(struct stub_writer *writer)
{
	emit_store(&writer->out, SAVED_RAX, X86_RAX);
	if (writer->stub->parts & STUB_KEEPS_FLAGS) {
		emit_flags_to_ax(&writer->out);
		emit_store(&writer->out, SAVED_FLAGS, X86_RAX);
	}
	if (writer->stub->parts & STUB_USES_TABLE)
		emit_store(&writer->out, SAVED_RCX, X86_RCX);
}

static void give_back(struct stub_writer *writer)
{
	if (writer->stub->parts & STUB_USES_TABLE)
		emit_load(&writer->out, X86_RCX, SAVED_RCX);
	if (writer->stub->parts & STUB_KEEPS_FLAGS) {
		emit_load(&writer->out, X86_RAX, SAVED_FLAGS);
		emit_flags_from_ax(&writer->out);
	}
	emit_load(&writer->out, X86_RAX, SAVED_RAX);
}

static void find_state(struct stub_writer *writer)
{
	if (writer->stub->parts & STUB_USES_TABLE)
		emit_call_through(&writer->out, memory_near(writer->stub->finder_pointer));
}

static struct x86_memory in_state(const struct stub_writer *writer, int32_t offset)
{
	return writer->stub->parts & STUB_USES_TABLE ? memory_at(X86_RCX, offset)
						     : memory_in_thread(offset);
}

static void branch(struct stub_writer *writer, unsigned condition, enum stub_label label)
{
	emit_branch(&writer->out, condition, stub_address_of(writer, label));
}

static void load_or_give_up(struct stub_writer *writer, struct x86_memory pointer)
{
	emit_load(&writer->out, X86_RAX, pointer);
	emit_test(&writer->out, X86_RAX);
	branch(writer, X86_IF_ZERO, LABEL_UNDECIDED);
}

static void count(struct stub_writer *writer, uint32_t counter)
{
	load_or_give_up(writer, in_state(writer, writer->stub->counters_at));
	load_or_give_up(writer, memory_at(X86_RAX, stub_page_at(counter)));
	emit_increment(&writer->out, memory_at(X86_RAX, stub_counter_at(counter)));
}

static void go_on_if_hidden(struct stub_writer *writer, enum stub_label otherwise)
{
	emit_load_rax_far(&writer->out, writer->stub->hide_key);
	emit_operate(&writer->out, X86_ADD, X86_RAX, in_state(writer, writer->stub->hide_limit_at));
	emit_subtract(&writer->out, X86_RAX, X86_RSP);
	emit_compare_rax(&writer->out, HIDDEN_RANGE);
	branch(writer, X86_IF_NOT_BELOW, otherwise);
}

static void go_to_handler(struct stub_writer *writer, uint64_t pointer)
{
	emit_push_constant(&writer->out, (int32_t)writer->stub->serial);
	stub_note_pushed(writer, SERIAL_SIZE);
	emit_jump_through(&writer->out, memory_near(pointer));
}

static void skip(struct stub_writer *writer)
{
	stub_place(writer, LABEL_SKIP);
	emit_endbr64(&writer->out);
	emit_lea(&writer->out, X86_RSP, memory_at(X86_RSP, SERIAL_SIZE));
	stub_note_pushed(writer, 0);
}

static void first_part(struct stub_writer *writer)
{
	const struct arch_stub *stub = writer->stub;
	bool counts = stub->parts & STUB_COUNTS;

	borrow(writer);
	if (stub->parts & STUB_HIDES) {
		find_state(writer);
		go_on_if_hidden(writer, counts ? LABEL_SHOWN : LABEL_TIMED);
		if (stub->parts & STUB_COUNTS_HIDDEN)
			count(writer, stub->counter + 1);
		if (counts)
			emit_short_jump(&writer->out, stub_address_of(writer, LABEL_DONE));
	}
	stub_place(writer, LABEL_SHOWN);
	if (counts) {
		emit_compare_byte(&writer->out, memory_near(stub->counted_flag), 0);
		branch(writer, X86_IF_ZERO, LABEL_TIMED);
		if (!(stub->parts & STUB_HIDES))
			find_state(writer);
		count(writer, stub->counter);
	}
	stub_place(writer, LABEL_DONE);
	give_back(writer);
}

static void second_part(struct stub_writer *writer)
{
	const struct arch_stub *stub = writer->stub;

	stub_place(writer, LABEL_TIMED);
	if (stub->parts & STUB_HIDES) {
		emit_operate(&writer->out, X86_COMPARE, X86_RSP,
			     in_state(writer, stub->plain_below_at));
		branch(writer, X86_IF_NOT_BELOW, LABEL_UNDECIDED);
	}
	give_back(writer);
	go_to_handler(writer, stub->handler_pointer);
	stub_note_pushed(writer, 0);
	stub_place(writer, LABEL_UNDECIDED);
	give_back(writer);
	go_to_handler(writer, stub->decider_pointer);
	skip(writer);
	emit_jump(&writer->out, stub_address_of(writer, LABEL_MOVED_CODE));
}

void x86_generate_stub(struct stub_writer *writer)
{
	emit_endbr64(&writer->out);
	if (writer->stub->parts) {
		first_part(writer);
		stub_place(writer, LABEL_MOVED_CODE);
		second_part(writer);
	} else {
		go_to_handler(writer, writer->stub->handler_pointer);
		skip(writer);
		stub_place(writer, LABEL_MOVED_CODE);
	}
	stub_place(writer, LABEL_END);
}
