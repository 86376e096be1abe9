/* lua: runs a script in LuaJIT, through driver.lua. */
#include <lauxlib.h>
#include <lualib.h>

#include "utils/embed.h"
#include "utils/version.h"
#include "views/script/engine.h"
#include "views/script/values.h"

EMBED_TEXT(lua_driver, "views/script/driver.lua");

/* These stay at the bottom of Lua's stack. */
enum {
	DRIVER = 1,
	DESCRIBE,
	NAMES,
};

static lua_State *lua;

static void push_driver_function(const char *name)
{
	lua_settop(lua, NAMES);
	lua_getfield(lua, DRIVER, name);
}

/* Calls the function with all that was pushed after it. Its result is then on top. */
static struct error *call(void)
{
	if (lua_pcall(lua, lua_gettop(lua) - NAMES - 1, 1, DESCRIBE) == 0)
		return NULL;

	struct error *err = error_new("%s", lua_tostring(lua, -1) ?: "");

	err->code = lua_isnil(lua, -1) ? SCRIPT_EXITED : 0;
	return err;
}

static struct error *load(const char *path, struct words *patterns)
{
	lua = luaL_newstate();
	if (!lua)
		return error_new("cannot start LuaJIT: out of memory");
	luaL_openlibs(lua);
	if (luaL_loadbuffer(lua, lua_driver, strlen(lua_driver), "=(driver)") ||
	    lua_pcall(lua, 0, 1, 0))
		return error_new("cannot start LuaJIT: %s", lua_tostring(lua, -1));
	lua_getfield(lua, DRIVER, "describe");
	lua_getfield(lua, DRIVER, "names");
	push_driver_function("load");
	lua_pushstring(lua, path);

	struct error *err = call();

	for (int i = 1; !err && i <= (int)lua_objlen(lua, -1); i++) {
		lua_rawgeti(lua, -1, i);
		if (!lua_isstring(lua, -1))
			return error_new("%s: UFTRACE_FUNCS must be a list of strings", path);
		vec_push(patterns, xstrdup(lua_tostring(lua, -1)));
		lua_pop(lua, 1);
	}
	return err;
}

static struct error *begin(const struct script_start *start)
{
	push_driver_function("call");
	lua_pushliteral(lua, "begin");
	lua_newtable(lua);
	lua_pushboolean(lua, start->is_recording);
	lua_setfield(lua, -2, "record");
	lua_pushliteral(lua, CALLTRAIL_VERSION_LINE);
	lua_setfield(lua, -2, "version");
	lua_newtable(lua);
	for (int i = 0; start->words[i]; i++) {
		lua_pushstring(lua, start->words[i]);
		lua_rawseti(lua, -2, i + 1);
	}
	lua_setfield(lua, -2, "cmds");
	return call();
}

static void add_name(const char *name)
{
	lua_pushstring(lua, name);
	lua_rawseti(lua, NAMES, (int)lua_objlen(lua, NAMES) + 1);
}

static void push_value(const struct script_value *value)
{
	if (value->kind == SCRIPT_TEXT)
		lua_pushlstring(lua, (const char *)value->text.items, value->text.count);
	else
		lua_pushnumber(lua, value->kind == SCRIPT_REAL ? value->real
							       : (double)(int64_t)value->integer);
}

static void push_values(enum script_hook hook, struct cursor payload, struct script_value *value)
{
	if (hook == SCRIPT_EVENT)
		script_value_of_event(payload, value);
	if (hook == SCRIPT_EVENT ? !value->text.count : !script_value_next(&payload, value)) {
		lua_pushnil(lua);
		return;
	}
	if (hook != SCRIPT_ENTRY) {
		push_value(value);
		return;
	}
	lua_newtable(lua);
	for (int i = 1; i == 1 || script_value_next(&payload, value); i++) {
		push_value(value);
		lua_rawseti(lua, -2, i);
	}
}

static struct error *run(const struct script_step *steps, size_t count, const uint8_t *payloads)
{
	struct script_value value = {};

	push_driver_function("run");
	lua_pushlightuserdata(lua, (void *)steps);
	lua_pushinteger(lua, (lua_Integer)count);
	lua_newtable(lua);
	for (size_t i = 0; payloads && i < count; i++) {
		if (!steps[i].payload_size)
			continue;
		push_values(steps[i].hook,
			    cursor_over(payloads + steps[i].payload_at, steps[i].payload_size),
			    &value);
		lua_rawseti(lua, -2, (int)i);
	}
	vec_free(&value.text);
	return call();
}

static struct error *end(void)
{
	push_driver_function("call");
	lua_pushliteral(lua, "end");
	return call();
}

static void flush(void)
{
	fflush(stdout);
}

static void unload(void)
{
	if (lua)
		lua_close(take_pointer(lua));
	flush();
}

const struct engine lua_engine = { ".lua", load, begin, add_name, run, end, flush, unload };
