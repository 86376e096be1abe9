#include "libmcount/start.h"

#include <elf.h>

#include "arch/runtime.h"
#include "libmcount/blocks.h"
#include "libmcount/connect.h"
#include "libmcount/environment.h"
#include "libmcount/go/interruptions.h"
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

static bool join_and_patch(const char *invitation, long socket, uint64_t vdso,
			   const char *executable)
{
	struct welcome welcome = {};
	int descriptor = connect_to_recorder(invitation, socket, &welcome);

	if (descriptor < 0 || !session_open(descriptor, &welcome, vdso))
		return false;
	stream_pause(welcome.has_threads);
	for (int number = 1; number <= 64; number++)
		if (welcome.signals >> (number - 1) & 1)
			arch_set_signal_handler(number, report_signal);
	go_keep_signals(welcome.signals, report_signal);
	loader_start(executable ?: "", welcome.has_threads);
	crash_watch(true);
	return true;
}

void start_loaded(char **environment, char **first_environment, bool is_first)
{
	char invitation[INVITATION_SIZE + 1];

	keep_import();
	if (loader_note_loaded((const Elf64_Phdr *)auxiliary_value(first_environment, AT_PHDR),
			       auxiliary_value(first_environment, AT_PHNUM)) &&
	    environment_take_invitation(environment, invitation) &&
	    join_and_patch(invitation, -1, auxiliary_value(first_environment, AT_SYSINFO_EHDR),
			   (const char *)auxiliary_value(first_environment, AT_EXECFN)) &&
	    !is_first)
		blocks_count(COUNT_LATE_STARTS);
}

bool start_mapped(const struct order *order)
{
	return join_and_patch(order->invitation, order->socket, order->vdso, NULL);
}
