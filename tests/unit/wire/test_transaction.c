/* A transaction leaves code that can run, whichever write fails and whenever its writer dies. */
#include "wire/transaction.h"

#include <errno.h>
#include <string.h>

#include "tests/unit/support/test.h"

#define ORIGINAL "0aaaa__bb__cc__ddd__"
#define PATCHED "1AAAAIIBBJJCcKKDDD__"

/* Not in the order of their stages. An address is an offset in ORIGINAL. */
static const struct code_change changes[] = {
	{ 1, 0, 4, STAGE_ENTRY, "aaaa", .after = "AAAA" },
	{ 5, 100, 2, STAGE_ISLAND, "__", .after = "II" },
	{ 7, 0, 2, STAGE_BRANCH, "bb", .after = "BB" },
	{ 9, 200, 2, STAGE_ISLAND, "__", .after = "JJ" },
	{ 0, 0, 1, STAGE_FLAG, "0", .after = "1" },
	{ 11, 0, 2, STAGE_BRANCH, "cc", .after = "Cc" },
	{ 13, 300, 2, STAGE_ENTRY, "__", .after = "KK" },
	{ 15, 0, 3, STAGE_ENTRY, "ddd", .after = "DDD" },
};

#define COUNT ARRAY_SIZE(changes)

enum mishap {
	FAILS_ONCE,
	FAILS_HALFWAY, /* once, after the first byte */
	FAILS_FROM_THEN_ON,
	FAILS_AT_THAT_ADDRESS,
	DIES,
};

static struct fake {
	struct code_writer writer;
	char memory[sizeof(ORIGINAL)];
	bool defers; /* until the flush, which writes in the opposite order */
	struct pending_write {
		const struct code_change *change;
		const uint8_t *bytes;
	} pending[COUNT];
	size_t pending_count;
	size_t writes, unlucky_write; /* the latter counts from 1 */
	enum mishap mishap;
	const struct code_change *unlucky_change, *unreadable;
	bool is_vacated[COUNT];
	jmp_buf death;
} fake;

static bool holds(const struct code_change *change, const uint8_t *bytes)
{
	return !memcmp(fake.memory + change->address, bytes, change->size);
}

/* No change is there, even in part, without all those of earlier stages. */
static void expect_runnable(void)
{
	for (const struct code_change *late = changes; late < changes + COUNT; late++)
		for (const struct code_change *early = changes; early < changes + COUNT; early++)
			if (early->stage < late->stage && !holds(late, late->before))
				assert_true(holds(early, early->after));
}

static long store(const struct code_change *change, const uint8_t *bytes)
{
	bool is_unlucky = ++fake.writes == fake.unlucky_write;

	if (is_unlucky)
		fake.unlucky_change = change;
	if (is_unlucky && fake.mishap == DIES)
		longjmp(fake.death, 1);
	if (is_unlucky && fake.mishap == FAILS_HALFWAY)
		fake.memory[change->address] = (char)*bytes;
	if (is_unlucky || (fake.mishap == FAILS_FROM_THEN_ON && fake.unlucky_change) ||
	    (fake.mishap == FAILS_AT_THAT_ADDRESS && change == fake.unlucky_change))
		return -EIO;
	if (change->island_jump && bytes == change->before && holds(change, change->after))
		assert_true(fake.is_vacated[change - changes]);
	memcpy(fake.memory + change->address, bytes, change->size);
	expect_runnable();
	return 0;
}

static bool read_change(struct code_writer *writer, const struct code_change *change, uint8_t *out)
{
	(void)writer;
	memcpy(out, fake.memory + change->address, change->size);
	return change != fake.unreadable;
}

static long write_change(struct code_writer *writer, const struct code_change *change,
			 const uint8_t *bytes)
{
	(void)writer;
	if (!fake.defers)
		return store(change, bytes);
	fake.pending[fake.pending_count++] = (struct pending_write){ change, bytes };
	return 0;
}

static void vacate(struct code_writer *writer, const struct code_change *island)
{
	(void)writer;
	assert_memory_equal(fake.memory + island->address, island->after, island->size);
	fake.is_vacated[island - changes] = true;
}

static long flush(struct code_writer *writer)
{
	long error = 0;

	(void)writer;
	while (fake.pending_count) {
		struct pending_write pending = fake.pending[--fake.pending_count];

		error = store(pending.change, pending.bytes) ?: error;
	}
	return error;
}

/* `memory` may be the fake's own, for a second transaction on what the first has left. */
static void start(const char *memory, bool defers, enum mishap mishap, size_t unlucky_write)
{
	struct fake fresh = { { read_change, write_change, vacate, defers ? flush : NULL },
			      .defers = defers,
			      .unlucky_write = unlucky_write,
			      .mishap = mishap };

	memcpy(fresh.memory, memory, sizeof(fresh.memory));
	fake = fresh;
}

static void start_plainly(const char *memory)
{
	start(memory, false, FAILS_ONCE, 0);
}

static long apply(void)
{
	return transaction_apply(&fake.writer, changes, COUNT);
}

static long revert(void)
{
	return transaction_revert(&fake.writer, changes, COUNT);
}

static void expect_that_a_successor_can_finish_either_way(void)
{
	char left[sizeof(fake.memory)];

	expect_runnable();
	memcpy(left, fake.memory, sizeof(left));
	start_plainly(left);
	assert_int_equal(apply(), 0);
	assert_string_equal(fake.memory, PATCHED);
	start_plainly(left);
	assert_int_equal(revert(), 0);
	assert_string_equal(fake.memory, ORIGINAL);
}

TEST(each_change_is_written_once_each_way)
{
	for (int defers = 0; defers < 2; defers++) {
		start(ORIGINAL, defers, FAILS_ONCE, 0);
		assert_int_equal(apply(), 0);
		assert_string_equal(fake.memory, PATCHED);
		assert_int_equal(revert(), 0);
		assert_string_equal(fake.memory, ORIGINAL);
		assert_int_equal(fake.writes, 2 * COUNT);
	}
}

TEST(a_failed_write_rolls_the_others_back)
{
	static const enum mishap mishaps[] = { FAILS_ONCE, FAILS_HALFWAY, FAILS_AT_THAT_ADDRESS };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(mishaps); i++)
		for (size_t write = 1; write <= COUNT; write++) {
			start(ORIGINAL, i % 2, mishaps[i / 2], write);
			assert_int_equal(apply(), -EIO);
			assert_string_equal(fake.memory, ORIGINAL);
		}
}

TEST(a_writer_that_stops_working_leaves_code_that_runs)
{
	for (int defers = 0; defers < 2; defers++)
		for (size_t write = 1; write <= COUNT; write++) {
			start(ORIGINAL, defers, FAILS_FROM_THEN_ON, write);
			assert_int_equal(apply(), -EIO);
			expect_that_a_successor_can_finish_either_way();
		}
}

TEST(a_change_that_cannot_be_reverted_keeps_the_stages_before_it)
{
	for (int defers = 0; defers < 2; defers++)
		for (size_t write = 1; write <= COUNT; write++) {
			start(PATCHED, defers, FAILS_AT_THAT_ADDRESS, write);
			assert_int_equal(revert(), -EIO);
			for (const struct code_change *each = changes; each < changes + COUNT;
			     each++)
				assert_true(holds(each,
						  each == fake.unlucky_change ||
								  each->stage <
									  fake.unlucky_change->stage
							  ? each->after
							  : each->before));
			expect_that_a_successor_can_finish_either_way();
		}
}

static void die_in(long (*transaction)(void))
{
	if (!setjmp(fake.death)) {
		transaction();
		fail();
	}
}

TEST(a_writer_may_die_at_any_write)
{
	for (int defers = 0; defers < 2; defers++)
		for (size_t write = 1; write <= COUNT; write++) {
			start(ORIGINAL, defers, DIES, write);
			die_in(apply);
			expect_that_a_successor_can_finish_either_way();
			start(PATCHED, defers, DIES, write);
			die_in(revert);
			expect_that_a_successor_can_finish_either_way();
		}
}

TEST(nothing_is_applied_if_any_change_is_stale)
{
	const struct code_change too_long = { .size = CODE_CHANGE_ROOM + 1 };
	const struct code_change of_no_stage = { .stage = STAGE_COUNT };

	for (size_t i = 0; i < COUNT; i++) {
		start_plainly(ORIGINAL);
		fake.memory[changes[i].address + changes[i].size - 1] = '?';
		assert_int_equal(apply(), -ESTALE);
		assert_int_equal(fake.writes, 0);
		start_plainly(ORIGINAL);
		fake.unreadable = &changes[i];
		assert_int_equal(apply(), -ESTALE);
		assert_int_equal(fake.writes, 0);
	}
	assert_int_equal(transaction_apply(&fake.writer, &too_long, 1), -ESTALE);
	assert_int_equal(transaction_apply(&fake.writer, &of_no_stage, 1), -ESTALE);
}

static long write_unchecked(struct code_writer *writer, const struct code_change *change,
			    const uint8_t *bytes)
{
	(void)writer;
	memcpy(fake.memory + change->address, bytes, change->size);
	return 0;
}

TEST(a_revert_leaves_alone_what_someone_else_has_changed)
{
	start_plainly("1AAAAI?BBJJCcKKDDD__");
	fake.writer.write = write_unchecked;
	fake.unreadable = &changes[7];
	assert_int_equal(revert(), 0);
	assert_string_equal(fake.memory, "0aaaaI?bb__cc__DDD__");
	assert_false(fake.is_vacated[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_change_is_written_once_each_way),
		cmocka_unit_test(a_failed_write_rolls_the_others_back),
		cmocka_unit_test(a_writer_that_stops_working_leaves_code_that_runs),
		cmocka_unit_test(a_change_that_cannot_be_reverted_keeps_the_stages_before_it),
		cmocka_unit_test(a_writer_may_die_at_any_write),
		cmocka_unit_test(nothing_is_applied_if_any_change_is_stale),
		cmocka_unit_test(a_revert_leaves_alone_what_someone_else_has_changed),
	};

	return cmocka_run_group_tests_name("transaction", tests, NULL, NULL);
}
