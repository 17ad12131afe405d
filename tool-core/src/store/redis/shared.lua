-- Comes before every script.

local VERSION = '1'
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)

--- Lua would write a long number with an exponent.
---@param number integer
---@return string
local function digits(number)
    return string.format('%.0f', number)
end

--- Keeps the idempotency key KEYS[1], and counts it in the sets of its owner and of all.
---
--- A small set expires with its last key. Freeing a large one that way would block the server, so it is listed in
--- KEYS[4], for a later claim to free.
---@param millis string
local function keep(millis)
    redis.call('PEXPIRE', KEYS[1], millis)
    for set = 2, 3 do
        redis.call('ZADD', KEYS[set], digits(now + millis), KEYS[1])
        local last_expiry = digits(redis.call('ZRANGE', KEYS[set], -1, -1, 'WITHSCORES')[2])
        if redis.call('ZCARD', KEYS[set]) <= 1000 then
            redis.call('PEXPIREAT', KEYS[set], last_expiry)
        else
            redis.call('PERSIST', KEYS[set])
            redis.call('ZADD', KEYS[4], last_expiry, KEYS[set])
        end
    end
end

