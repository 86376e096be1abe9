-- Counts the calls of each function.
local calls = {}

function uftrace_exit(ctx) end

function uftrace_entry(ctx)
	calls[ctx.name] = (calls[ctx.name] or 0) + 1
end

function uftrace_end()
	for name, count in pairs(calls) do
		print(count, name)
	end
end
