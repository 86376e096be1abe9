/* start: joins the recorder as the program starts. If anything fails, the program runs untraced. */
#include <elf.h>

#include "arch/runtime.h"
#include "libmcount/blocks.h"
#include "libmcount/connect.h"
#include "libmcount/init_order.h"
#include "libmcount/loader.h"
#include "libmcount/module.h"
#include "libmcount/session.h"
#include "libmcount/stream.h"
#include "libmcount/taps/crash.h"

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

static void report_signal(int number)
{
	modules_wake();
	stream_write_note(NOTE_SIGNAL, (uint64_t)number, NULL, 0);
}

/*
 * See init_order.c. A call puts the import in the PLT, which is bound after all other imports, and
 * it must lie in another file than the definition.
 */
extern void calltrail_relocated(void) __attribute__((weak, visibility("default")));

static void keep_import(void)
{
	static volatile bool never;

	if (never)
		calltrail_relocated();
}

void runtime_start(int count, char **arguments, char **environment, bool is_first)
{
	struct welcome welcome = {};
	int descriptor = connect_to_recorder(environment, &welcome);

	keep_import();
	if (descriptor < 0)
		return;

	char **first_environment = arguments + count + 1;

	if (!session_open(descriptor, &welcome,
			  auxiliary_value(first_environment, AT_SYSINFO_EHDR)))
		return;
	if (!is_first)
		blocks_count(COUNT_LATE_STARTS);
	stream_pause(welcome.has_threads);
	for (int number = 1; number <= 64; number++)
		if (welcome.signals >> (number - 1) & 1)
			arch_set_signal_handler(number, report_signal);
	loader_start((const char *)auxiliary_value(first_environment, AT_EXECFN) ?: "",
		     welcome.has_threads);
	crash_watch(true);
}
