/* Random prologues leave the same registers, flags and memory, whether they are moved or not. */
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/unit/support/prologue.h"

#include "tests/unit/support/test.h"

#define ROUNDS 4000
#define AREA ((size_t)ARCH_LARGEST_PAGE)
#define FAR (64 << 20) /* further than any short branch or literal load reaches */
#define TRAPS 0xf4     /* a run of these is an instruction that no program may run */

struct outcome {
	struct machine_state state;
	uint8_t data[PROLOGUE_DATA_SIZE];
};

static void fill_randomly(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)random();
}

/* The first pass finds where the steps start. */
static void generate(struct prologue *prologue, unsigned seed)
{
	for (int pass = 0; pass < 2; pass++) {
		srandom(seed);
		prologue->step_count = 1 + random_below(PROLOGUE_MOST_STEPS);
		prologue->size = 0;
		for (size_t i = 0; i < prologue->step_count; i++) {
			size_t later = i + 1 + random_below((unsigned)(prologue->step_count - i));

			prologue->starts[i] = prologue->size;
			prologue_add_step(prologue,
					  (uint64_t)prologue->code + prologue->starts[later]);
		}
		prologue->starts[prologue->step_count] = prologue->size;
		prologue_add_return(prologue);
	}
}

static struct outcome run(const struct prologue *prologue, uint8_t *entry, struct outcome outcome)
{
	arch_sync_code(prologue->code, prologue->size);
	memcpy(prologue->data, outcome.data, sizeof(outcome.data));
	prologue_run(entry, &outcome.state);
	memcpy(outcome.data, prologue->data, sizeof(outcome.data));
	return outcome;
}

static void check_seed(struct arch_decoder *decoder, uint8_t *arena, unsigned seed)
{
	/* A call returns into the copy if its own place is overwritten, which only a callee sees.
	 */
	size_t overwritten = seed % 2 ? 1 : 2 * ARCH_HOST.jump_size;
	struct prologue prologue = { arena + FAR + 64, arena + FAR + AREA, arena + FAR, 0, {}, 0 };
	struct arch_mark marks[ARCH_MARKS_ROOM(ARCH_MAX_MOVED)];
	uint8_t *copy = seed % 4 < 2 ? arena : arena + 2 * FAR;
	struct outcome before;

	prologue_write_helper(prologue.helper, overwritten == 1);
	arch_sync_code(prologue.helper, 64);
	generate(&prologue, seed);
	fill_randomly(&before, sizeof(before));
	for (size_t i = 0; i < ARRAY_SIZE(before.state.general); i++)
		before.state.general[i] *= random_below(4) != 0;

	struct outcome unmoved = run(&prologue, prologue.code, before);
	size_t size = prologue.starts[1 + random_below((unsigned)prologue.step_count)];
	struct arch_move move = {
		.code = prologue.code,
		.entry = (uint64_t)prologue.code,
		.from = (uint64_t)prologue.code,
		.to = (uint64_t)copy,
		.size = size,
		.overwritten = MIN(overwritten, size),
		.out = copy,
		.marks = marks,
	};

	if (!ARCH_HOST.move_code(decoder, &move))
		fail_msg("seed %u: not moved", seed);
	assert_true(move.out_size <= ARCH_MOVED_ROOM(size));
	assert_true(move.mark_count <= ARCH_MARKS_ROOM(size));
	arch_sync_code(copy, move.out_size);
	memset(prologue.code, TRAPS, move.overwritten);

	struct outcome moved = run(&prologue, copy, before);

	if (memcmp(&unmoved, &moved, sizeof(moved)) != 0)
		print_error("seed %u\n", seed);
	assert_memory_equal(&unmoved, &moved, sizeof(moved));
}

TEST(random_prologues_do_the_same_when_moved)
{
	const size_t size = 2 * FAR + AREA;
	uint8_t *arena = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct arch_decoder decoder;

	assert_ptr_not_equal(arena, MAP_FAILED);
	assert_true(ARCH_HOST.open_decoder(&decoder));
	for (unsigned seed = 1; seed <= ROUNDS; seed++)
		check_seed(&decoder, arena, seed);
	ARCH_HOST.close_decoder(&decoder);
	munmap(arena, size);
}

static bool moves(const struct arch_cpu *cpu, const char *code, size_t size, uint64_t distance)
{
	uint8_t out[ARCH_MOVED_ROOM(ARCH_MAX_MOVED)];
	struct arch_mark marks[ARCH_MARKS_ROOM(ARCH_MAX_MOVED)];
	struct arch_move move = {
		.code = (const uint8_t *)code,
		.entry = 0x10000,
		.from = 0x10000,
		.to = 0x10000 + distance,
		.size = size,
		.overwritten = cpu->jump_size,
		.out = out,
		.marks = marks,
	};
	struct arch_decoder decoder;

	assert_true(cpu->open_decoder(&decoder));

	bool has_moved = cpu->move_code(&decoder, &move);

	cpu->close_decoder(&decoder);
	return has_moved;
}

#define MOVES(cpu, code, distance) moves(&(cpu), code, sizeof(code) - 1, distance)

TEST(a_copy_out_of_reach_is_refused)
{
	assert_true(MOVES(x86_64_cpu, "\x48\x8b\x05\0\1\0\0", 1 << 30)); /* mov 256(%rip), %rax */
	assert_false(MOVES(x86_64_cpu, "\x48\x8b\x05\0\1\0\0", 1UL << 32));
	assert_true(MOVES(aarch64_cpu, "\x40\0\0\xb4", 127 << 20)); /* cbz x0, .+8 */
	assert_false(MOVES(aarch64_cpu, "\x40\0\0\xb4", 129 << 20));
}

TEST(what_depends_on_the_overwritten_bytes_is_refused)
{
	assert_false(MOVES(x86_64_cpu, "\xeb\x01\xb8\0\0\0\0", 4096)); /* jmp into the mov */
	assert_false(MOVES(aarch64_cpu, "\0\0\0\x58", 4096));          /* ldr x0, . */
	assert_false(MOVES(aarch64_cpu, "\x9f\x24\x03\xd5", 4096));    /* bti j */
	assert_false(MOVES(aarch64_cpu, "\xc0\x03\x3f\xd6", 4096));    /* blr x30 */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_prologues_do_the_same_when_moved),
		cmocka_unit_test(a_copy_out_of_reach_is_refused),
		cmocka_unit_test(what_depends_on_the_overwritten_bytes_is_refused),
	};

	return cmocka_run_group_tests_name("move", tests, NULL, NULL);
}
