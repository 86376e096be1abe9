-- Errors and yields both leave C frames by longjmp.
local caught, sum = 0, 0
for i = 1, 500 do
    local ok = pcall(function()
        table.sort({3, 1, 2}, function(a, b)
            if i % 2 == 0 then error("even") end
            return a < b
        end)
    end)
    if not ok then caught = caught + 1 end
end

local squares = coroutine.wrap(function()
    for i = 1, 300 do pcall(coroutine.yield, i * i) end
end)
for _ = 1, 300 do sum = sum + squares() end

local words = {}
for i = 1, 2000 do words[#words + 1] = ("%x"):format(i * 7919):gsub("%d", "#") end
collectgarbage()
print(caught, sum, #table.concat(words))
