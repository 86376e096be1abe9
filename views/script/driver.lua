-- Calls a script's hooks for views/script/lua.c. The loop over the steps is here and not in C,
-- so that LuaJIT compiles it together with the hooks and need not build their tables.
local ffi = require("ffi")
local G, rawget, tonumber, type = _G, rawget, tonumber, type

local steps_type = ffi.typeof([[const struct {
	uint64_t timestamp, duration, address;
	uint32_t tid, depth, name, hook, payload_at, payload_size;
} *]])
local ENTRY, EXIT = 0, 1

local driver = { names = {} }
local names = driver.names

local function hook(name)
	return rawget(G, "calltrail_" .. name) or rawget(G, "uftrace_" .. name)
end

-- The process may be recording, and so is not the script's to end.
function os.exit(status)
	if status == nil or status == 0 or status == true then
		error(driver)
	end
	error("the script exited with status " .. tostring(status), 2)
end

-- The text of an error, or nothing for a plain exit.
function driver.describe(problem)
	return problem ~= driver and (debug.traceback(tostring(problem), 2)
		:gsub("\n\t%(driver%)[^\n]*", ""):gsub("\nstack traceback:$", "")) or nil
end

function driver.load(path)
	package.path = (path:match("^(.*)/") or ".") .. "/?.lua;" .. package.path
	local chunk, problem = loadfile(path)
	if not chunk then
		error(problem, 0)
	end
	chunk()

	if not (hook("begin") or hook("entry") or hook("exit") or hook("event") or hook("end")) then
		io.stderr:write("calltrail: ", path, " has no hook, such as uftrace_entry or ",
			"uftrace_exit, so it sees no call\n")
	end

	local patterns = rawget(G, "CALLTRAIL_FUNCS") or rawget(G, "UFTRACE_FUNCS") or {}
	if type(patterns) ~= "table" then
		error(path .. ": UFTRACE_FUNCS must be a list of strings", 0)
	end
	return patterns
end

function driver.call(name, ...)
	if hook(name) then
		hook(name)(...)
	end
end

-- `values` has the arguments or the result of each step that has any, by its index.
function driver.run(pointer, count, values)
	local steps = ffi.cast(steps_type, pointer)
	local on_entry, on_exit, on_event = hook("entry"), hook("exit"), hook("event")

	for i = 0, count - 1 do
		local step = steps[i]
		local context = {
			tid = step.tid,
			depth = step.depth,
			timestamp = tonumber(step.timestamp),
			duration = tonumber(step.duration),
			address = tonumber(step.address),
			name = names[step.name],
		}

		if step.payload_size ~= 0 then
			context[step.hook == EXIT and "retval" or "args"] = values[i]
		end
		if step.hook == ENTRY then
			if on_entry then on_entry(context) end
		elseif step.hook == EXIT then
			if on_exit then on_exit(context) end
		elseif on_event then
			on_event(context)
		end
	end
end

return driver
