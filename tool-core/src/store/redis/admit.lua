-- Each key is a list of the times of the latest calls, in microseconds, newest first.
-- ARGV says whether to count this call, then gives each window's limit and its length in milliseconds.
local wait = 0
for window = 1, #KEYS do
    local calls, length = ARGV[2 * window], ARGV[2 * window + 1] * 1000
    local in_the_way = redis.call('LINDEX', KEYS[window], digits(calls - 1))
    if in_the_way then wait = math.max(wait, in_the_way + length - micros) end
end

if wait == 0 and ARGV[1] == '1' then
    for window = 1, #KEYS do
        local length = ARGV[2 * window + 1]
        redis.call('LPUSH', KEYS[window], digits(micros))
        -- Another registry may give the same tool a longer window, and still need the older calls.
        if redis.call('PTTL', KEYS[window]) <= length + 1 then
            -- Dropping two old calls for each new one keeps the list short, and each script quick.
            for _ = 1, 2 do
                if redis.call('LINDEX', KEYS[window], -1) + length * 1000 <= micros then redis.call('RPOP', KEYS[window]) end
            end
            redis.call('PEXPIRE', KEYS[window], digits(length + 1))
        end
    end
end
return wait
