/* start: runs before every other constructor. If anything fails, the program runs untraced. */
#include <elf.h>

#include "libmcount/blocks.h"
#include "libmcount/connect.h"
#include "libmcount/dispatch.h"
#include "libmcount/kernel.h"
#include "libmcount/loader.h"
#include "libmcount/module.h"
#include "libmcount/stream.h"

#define COST_ROUNDS 8

/* The kernel's auxiliary vector follows the environment. */
static uint64_t auxiliary_value(char **environment, uint64_t type)
{
	while (*environment)
		environment++;
	while (!*environment) /* the linker may have removed some entries */
		environment++;
	for (const Elf64_auxv_t *entry = (const void *)environment; entry->a_type; entry++)
		if (entry->a_type == type)
			return entry->a_un.a_val;
	return 0;
}

static uint64_t fastest_round(void (*volatile function)(void))
{
	static _Alignas(ARCH_PAGE_SIZE) uint8_t scratch[ARCH_PAGE_SIZE];
	uint64_t fastest = UINT32_MAX;
	volatile uint64_t cursor;

	arch_cursor = &cursor;
	for (int round = 0; round < COST_ROUNDS; round++) {
		uint64_t start = arch_ticks();

		cursor = (uint64_t)scratch + BLOCK_HEADER_SIZE;
		for (int i = 0; i < POOL_COST_CALLS; i++)
			function();

		uint64_t ticks = arch_ticks() - start;

		fastest = MIN(fastest, ticks);
	}
	arch_cursor = NULL;
	return fastest;
}

/* Times calls through the real handlers, which write to a block that nobody reads. */
static void measure_call_cost(void)
{
	static const struct plan_patch patch = { .flags = PATCH_TRACED };
	static struct arch_hook hook;

	hook = (struct arch_hook){ arch_enter, (uint64_t)arch_sample_function, &patch, NULL };
	arch_hook_pages[0] = &hook;

	uint64_t plain = fastest_round(arch_sample_function),
		 traced = fastest_round(arch_sample_stub);

	blocks_pool()->call_cost = (uint32_t)(MAX(traced, plain) - plain);
}

static void report_signal(int number)
{
	stream_write_note(NOTE_SIGNAL, (uint64_t)number, NULL, 0);
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
	struct welcome welcome = {};
	int descriptor = connect_to_recorder(environment, &welcome);

	if (descriptor < 0)
		return;

	bool is_open = blocks_open(descriptor, &welcome);
	char **first_environment = arguments + count + 1;

	kernel_call(SYS_close, descriptor);
	if (!is_open || !stream_start(&welcome, auxiliary_value(first_environment, AT_SYSINFO_EHDR),
				      modules_turn_off))
		return;
	dispatch_start();
	if (welcome.uses_ticks && !blocks_pool()->call_cost)
		measure_call_cost();
	for (int number = 1; number <= 64; number++)
		if (welcome.signals >> (number - 1) & 1)
			arch_set_signal_handler(number, report_signal);
	loader_start((const char *)auxiliary_value(first_environment, AT_EXECFN) ?: "");
}
