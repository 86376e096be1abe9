-- Lists the time spent waiting for each lock, by the function that asked for it.
-- To see who held the lock meanwhile, use `record --locks` and `report --locks`.
--
-- uftrace-option: -A '^(pthread_(mutex_(timed)?lock|rwlock_(rd|wr)lock|spin_lock)|sem_wait)$@arg1/x'

local takes_lock = {
	pthread_mutex_lock = true,
	pthread_mutex_timedlock = true,
	pthread_rwlock_rdlock = true,
	pthread_rwlock_wrlock = true,
	pthread_spin_lock = true,
	sem_wait = true,
}
local stacks, by_key, rows = {}, {}, {}

function uftrace_entry(ctx)
	stacks[ctx.tid] = stacks[ctx.tid] or {}
	stacks[ctx.tid][ctx.depth] = ctx
end

function uftrace_exit(ctx)
	local stack = stacks[ctx.tid] or {}
	local call, caller = stack[ctx.depth], stack[ctx.depth - 1]
	if not (takes_lock[ctx.name] and call) or (caller and takes_lock[caller.name]) then
		return
	end

	local lock = call.args and ("%#x"):format(call.args[1]) or "?"
	local key = ("%16s  %s"):format(lock, ((caller and caller.name or "?"):gsub("%c", "?")))
	if not by_key[key] then
		by_key[key] = { key = key, total = 0, longest = 0, count = 0 }
		rows[#rows + 1] = by_key[key]
	end

	local row = by_key[key]
	row.total, row.count = row.total + ctx.duration, row.count + 1
	row.longest = math.max(row.longest, ctx.duration)
end

function uftrace_end()
	table.sort(rows, function(a, b) return a.total > b.total end)
	print(("%12s %12s %8s %16s  %s"):format("Waited, ms", "Longest, ms", "Calls", "Lock", "Caller"))
	for _, row in ipairs(rows) do
		print(("%12.3f %12.3f %8d %s"):format(row.total / 1e6, row.longest / 1e6, row.count, row.key))
	end
end
