-- Lists the allocations that were never freed, by the function that made them.
--
-- uftrace-option: -A '^(malloc|free)$@arg1/u' \
--   -A '^(calloc|realloc|aligned_alloc)$@arg1/u,arg2/u' \
--   -R '^(malloc|calloc|realloc|aligned_alloc)$@retval/u'

local size_of = {
	malloc = function(args) return args[1] end,
	calloc = function(args) return args[1] * args[2] end,
	realloc = function(args) return args[2] end,
	aligned_alloc = function(args) return args[2] end,
}
local stacks, blocks = {}, {}

function uftrace_entry(ctx)
	stacks[ctx.tid] = stacks[ctx.tid] or {}
	stacks[ctx.tid][ctx.depth] = ctx
	-- At once, for another thread may get the same block before this call returns.
	if ctx.args and (ctx.name == "free" or ctx.name == "realloc") then
		ctx.released, blocks[ctx.args[1]] = blocks[ctx.args[1]], nil
	end
end

function uftrace_exit(ctx)
	local stack = stacks[ctx.tid] or {}
	local call, caller = stack[ctx.depth], stack[ctx.depth - 1]
	if not (size_of[ctx.name] and ctx.retval and call and call.args) then
		return
	end

	local size = size_of[ctx.name](call.args)
	if ctx.retval ~= 0 then
		blocks[ctx.retval] = { size = size, site = (caller and caller.name or "?") .. " > " .. ctx.name }
	elseif ctx.name == "realloc" and size > 0 then
		blocks[call.args[1]] = call.released
	end
end

function uftrace_end()
	local by_site, rows = {}, {}
	for _, block in pairs(blocks) do
		if not by_site[block.site] then
			by_site[block.site] = { site = block.site, bytes = 0, count = 0 }
			rows[#rows + 1] = by_site[block.site]
		end
		by_site[block.site].bytes = by_site[block.site].bytes + block.size
		by_site[block.site].count = by_site[block.site].count + 1
	end
	table.sort(rows, function(a, b) return a.bytes > b.bytes or a.bytes == b.bytes and a.site < b.site end)
	print(("%12s %8s  %s"):format("Bytes", "Blocks", "Allocated by"))
	for _, row in ipairs(rows) do
		print(("%12d %8d  %s"):format(row.bytes, row.count, (row.site:gsub("%c", "?"))))
	end
end
