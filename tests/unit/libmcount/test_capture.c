/* Capture programs, run on memory with a hole in it: first alone, then beside another thread. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libmcount/capture/capture.h"
#include "utils/bytes.h"

#include "tests/unit/support/test.h"

#define PAGE ((size_t)ARCH_PAGE_SIZE)

struct __attribute__((packed)) text_output {
	uint64_t pointer, length;
	struct capture_text text;
	char letters[2 * PAGE];
};

/* Two pages of 'x', then one that cannot be read. */
static char *pages;

static size_t run_steps(const struct capture_step *steps, unsigned count, size_t fixed_size,
			void *out, size_t room)
{
	struct capture_header header = { (uint16_t)fixed_size, (uint16_t)room };
	struct arch_registers registers = { .general[ARCH_STACK_REGISTER] = (uintptr_t)&header };
	auto_vec struct bytes program = {};

	registers.general[0] = 0x1122334455667788;
	bytes_add(&program, &header, sizeof(header));
	bytes_add(&program, steps, count * sizeof(*steps));
	assert_int_equal(capture_room(program.items, program.count), room);
	return capture_run(program.items, program.count, &registers, 0x1000, out, room);
}

static struct capture_text capture_text(enum capture_operation operation, const void *pointer,
					int64_t length, int64_t limit)
{
	static struct text_output out;
	const struct capture_step steps[] = {
		{ CAPTURE_CONSTANT, 0, 8, .value = (intptr_t)pointer },
		{ CAPTURE_CONSTANT, 8, 8, .value = length },
		{ operation, 16, sizeof(out.text), .from = 0, .length = 8, .value = limit },
	};
	size_t fixed_size = offsetof(struct text_output, letters);
	size_t size = run_steps(steps, ARRAY_SIZE(steps), fixed_size, &out, sizeof(out));

	assert_int_equal(size, fixed_size + out.text.size);
	assert_int_equal(out.text.start, fixed_size);
	for (size_t i = 0; i < out.text.size; i++)
		assert_int_equal(out.letters[i], 'x');
	return out.text;
}

static void expect_text(struct capture_text text, enum capture_status status, size_t size)
{
	assert_int_equal(text.status, status);
	assert_int_equal(text.size, size);
}

TEST(registers_and_addresses_land_where_their_steps_say)
{
	const struct capture_step steps[] = {
		{ CAPTURE_GENERAL, 0, 3, .from = 0 },
		{ CAPTURE_ADDRESS, 3, 2, .value = 0x234 },
	};
	char out[] = "......";

	assert_int_equal(run_steps(steps, 2, 5, out, 5), 5);
	assert_memory_equal(out, "\x88\x77\x66\x34\x12.", 6);
}

TEST(a_string_is_cut_only_if_it_goes_on)
{
	expect_text(capture_text(CAPTURE_STRING, "", 0, 4), CAPTURE_WHOLE, 0);
	expect_text(capture_text(CAPTURE_STRING, "xxxx", 0, 4), CAPTURE_WHOLE, 4);
	expect_text(capture_text(CAPTURE_STRING, "xxxxx", 0, 4), CAPTURE_CUT, 4);
	expect_text(capture_text(CAPTURE_STRING, pages + 9, 0, PAGE + 9), CAPTURE_CUT, PAGE + 9);
	expect_text(capture_text(CAPTURE_SLICE, pages, 4, 4), CAPTURE_WHOLE, 4);
	expect_text(capture_text(CAPTURE_SLICE, pages, -1, 4), CAPTURE_CUT, 4);
}

TEST(a_string_may_end_with_the_last_readable_byte)
{
	char *end = pages + 2 * PAGE;

	end[-1] = '\0';
	expect_text(capture_text(CAPTURE_STRING, end - 4, 0, 256), CAPTURE_WHOLE, 3);
	end[-1] = 'x';
	expect_text(capture_text(CAPTURE_STRING, end - 4, 0, 256), CAPTURE_CUT, 4);
	expect_text(capture_text(CAPTURE_SLICE, end - 4, 4, 256), CAPTURE_WHOLE, 4);
	expect_text(capture_text(CAPTURE_SLICE, end - 4, 5, 256), CAPTURE_FAILED, 0);
}

TEST(wild_pointers_fail_without_a_fault)
{
	const uintptr_t wild[] = { 0,          1,          0x10000,
				   1ULL << 63, UINT64_MAX, (uintptr_t)pages + 2 * PAGE };

	for (size_t i = 0; i < ARRAY_SIZE(wild); i++) {
		expect_text(capture_text(CAPTURE_STRING, (void *)wild[i], 0, 9), CAPTURE_FAILED, 0);
		expect_text(capture_text(CAPTURE_SLICE, (void *)wild[i], 9, 9), CAPTURE_FAILED, 0);
	}
}

TEST(a_scribbled_program_stays_within_its_room)
{
	enum {
		FIXED_SIZE = 40,
		ROOM = 64
	};
	uint8_t *out = (uint8_t *)pages + 2 * PAGE - ROOM;

	srandom(1);
	for (size_t round = 0; round < 20000; round++) {
		struct capture_step steps[4];

		for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
			steps[i] = (struct capture_step){ random() % (CAPTURE_SLICE + 2),
							  random() % 48,
							  random() % 24,
							  random() % 80,
							  { random() % 80 },
							  random() % 2 ? (intptr_t)pages
								       : random() % 200 - 100 };
		assert_in_range(run_steps(steps, ARRAY_SIZE(steps), FIXED_SIZE, out, ROOM), 0,
				ROOM);
	}
	memset(out, 'x', ROOM);
}

static void *take_page_away_and_back(void *stop)
{
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		mprotect(pages, PAGE, PROT_NONE);
		mprotect(pages, PAGE, PROT_READ | PROT_WRITE);
	}
	return NULL;
}

TEST(another_thread_may_take_the_memory_away_at_any_moment)
{
	size_t outcomes[CAPTURE_CUT + 1] = {};
	bool stop = false;
	pthread_t thread;

	if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0) {
		print_message("this needs process_vm_readv, which qemu-user lacks\n");
		skip();
	}
	assert_int_equal(pthread_create(&thread, NULL, take_page_away_and_back, &stop), 0);
	for (size_t i = 0; i < 20000 || !outcomes[CAPTURE_FAILED] || !outcomes[CAPTURE_CUT]; i++)
		outcomes[capture_text(CAPTURE_STRING, pages, 0, 500).status]++;
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	assert_int_equal(outcomes[CAPTURE_WHOLE], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registers_and_addresses_land_where_their_steps_say),
		cmocka_unit_test(a_string_is_cut_only_if_it_goes_on),
		cmocka_unit_test(a_string_may_end_with_the_last_readable_byte),
		cmocka_unit_test(wild_pointers_fail_without_a_fault),
		cmocka_unit_test(a_scribbled_program_stays_within_its_room),
		cmocka_unit_test(another_thread_may_take_the_memory_away_at_any_moment),
		/* Once there has been a second thread, memory is read in another way. */
		cmocka_unit_test(a_string_is_cut_only_if_it_goes_on),
		cmocka_unit_test(a_string_may_end_with_the_last_readable_byte),
		cmocka_unit_test(wild_pointers_fail_without_a_fault),
	};

	pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED || mprotect(pages + 2 * PAGE, PAGE, PROT_NONE))
		return 1;
	memset(pages, 'x', 2 * PAGE);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
