// Runs a Lua script. Lua hashes addresses and the time, so to make every run take the same calls,
// its stack and heap are static and the clock stands still. Link with -no-pie.
#include <lauxlib.h>
#include <lualib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

time_t time(time_t *timer)
{
	if (timer)
		*timer = 0;
	return 0;
}

static void *allocate(void *unused, void *old, size_t old_size, size_t size)
{
	static _Alignas(16) char heap[64 << 20];
	static size_t used;
	char *block = heap + used;

	(void)unused;
	if (size == 0 || size > sizeof(heap) - used)
		return NULL;
	used += (size + 15) & ~15UL;
	return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

static const char *path;
static int failed;

static void run_script(void)
{
	lua_State *lua = lua_newstate(allocate, NULL);

	luaL_openlibs(lua);
	failed = luaL_dofile(lua, path);
	if (failed)
		puts(lua_tostring(lua, -1));
	lua_close(lua);
}

int main(int argc, char **argv)
{
	static _Alignas(4096) char stack[4 << 20];
	ucontext_t script, caller;

	if (argc != 2 || getcontext(&script))
		return 2;
	path = argv[1];
	script.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	script.uc_link = &caller;
	makecontext(&script, run_script, 0);
	return swapcontext(&caller, &script) || failed;
}
