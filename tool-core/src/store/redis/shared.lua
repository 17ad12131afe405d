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
---@param millis string
local function keep(millis)
    redis.call('PEXPIRE', KEYS[1], millis)
    for set = 2, 3 do
        redis.call('ZADD', KEYS[set], digits(now + millis), KEYS[1])
        if redis.call('PTTL', KEYS[set]) < tonumber(millis) then
            redis.call('PEXPIRE', KEYS[set], millis)
        end
    end
end

