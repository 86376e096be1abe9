/* A recording that is cut at any byte, or has any one bit flipped, never passes for whole. */
#include "analysis/walk.h"
#include "tests/unit/support/made_recording.h"
#include "utils/map.h"

#include "tests/unit/support/test.h"

/* The calls and returns that a reader was shown. */
struct sight {
	struct map steps; /* by a hash */
	const struct recording *recording;
	bool is_refused, is_cut_short, is_damaged;
};

static bool note_step(void *context, const struct step *step)
{
	struct sight *sight = context;

	/* The other steps stand in for what is missing, and say so. */
	if (step->kind > STEP_EXIT || step->cause != FRAME_NORMAL || step->is_unfinished ||
	    step->id == sight->recording->unknown_function)
		return true;

	const char *name = recording_function(sight->recording, step->id)->name;
	const uint64_t facts[] = { step->task->id, step->kind, step->time, step->depth,
				   hash_bytes(name, strlen(name)) };

	map_insert(&sight->steps, hash_bytes(facts, sizeof(facts)));
	return true;
}

static struct sight look_at(int fd)
{
	auto_recording struct recording *recording = NULL;
	struct error *err = made_recording_open(fd, &recording);
	struct sight sight = { .recording = recording, .is_refused = err };
	struct walk_losses losses = {};

	error_free(err);
	if (sight.is_refused)
		return sight;
	walk(recording, &(struct walk_options){ .losses = &losses }, note_step, &sight);
	sight.recording = NULL;
	sight.is_cut_short = recording->is_cut_short;
	sight.is_damaged = recording->damage || losses.damaged_chunks;
	return sight;
}

static void expect_nothing_new(const struct sight *part, const struct sight *whole)
{
	for (size_t i = 0; i < part->steps.capacity; i++) {
		if (part->steps.entries[i].used)
			assert_non_null(map_find(&whole->steps, part->steps.entries[i].key));
	}
}

static uint64_t records_in_chunks_before(const struct recording *recording, off_t size)
{
	uint64_t count = 0;

	vec_for_each(task, &recording->catalog.tasks) {
		vec_for_each(chunk, &task->chunks)
			count += chunk->body_offset + chunk->body_size <= (uint64_t)size
					 ? chunk->index.records
					 : 0;
	}
	return count;
}

TEST(a_cut_at_any_byte_keeps_every_whole_chunk_and_is_told)
{
	auto_close int fd = made_recording_write(1, 60, 20);
	auto_recording struct recording *original = NULL;
	struct sight whole = look_at(fd);

	assert_false(whole.is_refused || whole.is_cut_short || whole.is_damaged);
	assert_null(made_recording_open(fd, &original));
	for (off_t size = lseek(fd, 0, SEEK_END); size-- > 0;) {
		auto_recording struct recording *recording = NULL;

		assert_int_equal(ftruncate(fd, size), 0);

		struct sight part = look_at(fd);

		assert_int_equal(part.is_refused, size < (off_t)sizeof(struct store_header));
		if (part.is_refused)
			continue;
		assert_true(part.is_cut_short && !part.is_damaged);
		assert_null(made_recording_open(fd, &recording));
		assert_int_equal(recording->record_count, records_in_chunks_before(original, size));
		expect_nothing_new(&part, &whole);
		map_free(&part.steps);
	}
	map_free(&whole.steps);
}

static void flip(int fd, off_t bit)
{
	uint8_t byte = 0;

	assert_int_equal(pread(fd, &byte, 1, bit / 8), 1);
	byte ^= 1 << bit % 8;
	assert_int_equal(pwrite(fd, &byte, 1, bit / 8), 1);
}

TEST(any_flipped_bit_is_found_and_shows_no_false_call)
{
	auto_close int fd = made_recording_write(2, 120, 40);
	struct sight whole = look_at(fd);

	assert_true(whole.steps.count > 200);
	for (off_t bit = 8 * lseek(fd, 0, SEEK_END); bit-- > 0;) {
		flip(fd, bit);

		struct sight part = look_at(fd);

		if (!part.is_refused && !part.is_damaged)
			fail_msg("bit %d of byte %d went unnoticed", (int)(bit % 8),
				 (int)(bit / 8));
		expect_nothing_new(&part, &whole);
		map_free(&part.steps);
		flip(fd, bit);
	}
	map_free(&whole.steps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_chunk_and_is_told),
		cmocka_unit_test(any_flipped_bit_is_found_and_shows_no_false_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
