// A real interpreter: Lua formats, sorts and counts WORDS words. `lua 100000` makes about 30
// million calls. Build: gcc -O2 -I/usr/include/lua5.4 lua.c -l:liblua5.4.a -lm  (liblua5.4-dev)
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	lua_State *lua = luaL_newstate();

	luaL_openlibs(lua);
	lua_pushinteger(lua, argc > 1 ? strtol(argv[1], NULL, 10) : 100000);
	lua_setglobal(lua, "count");
	return luaL_dostring(
		lua, "local words, starts = {}, {}\n"
		     "for i = 1, count do words[i] = ('%x'):format(i * 2654435761 % 1000003) end\n"
		     "table.sort(words)\n"
		     "for _, word in ipairs(words) do\n"
		     "  local start = word:sub(1, 3):upper()\n"
		     "  starts[start] = (starts[start] or 0) + 1\n"
		     "end");
}
