// An exception leaves a handler on the alternate stack for a catch on the thread's own.
// calls: on_signal=20 interrupted=20 leaf=20
// nests: main>interrupted interrupted>on_signal main>leaf
#include "hazard.h"

// Declared without noexcept, which libc's header would add.
static int (*volatile send_signal)(int) = raise;

KEEP void on_signal(int number) { throw number * 1001; }

KEEP int interrupted(int i) { return send_signal(SIGUSR1) + i * 1001; }

int main()
{
	static char memory[1 << 17];
	stack_t stack = { memory, 0, sizeof memory };
	struct sigaction action = {};
	action.sa_handler = on_signal;
	action.sa_flags = SA_NODEFER | SA_ONSTACK;
	sigaltstack(&stack, nullptr);
	sigaction(SIGUSR1, &action, nullptr);
	for (int i = 0; i < 20; i++) {
		try {
			interrupted(i);
		} catch (int value) {
			printf("%lu\n", leaf(value + i));
		}
	}
}
