local holder, fingerprint, lease, keep_for, action, record, keep_record_for = unpack(ARGV)

local current = redis.call('HGET', KEYS[1], 'holder')
-- A server that restarted without its data has lost the claim, but can still keep the result.
local is_lost = action == 'finish' and redis.call('EXISTS', KEYS[1]) == 0
if current ~= holder and not is_lost then return 0 end

if action == 'release' then
    redis.call('DEL', KEYS[1])
    redis.call('ZREM', KEYS[2], KEYS[1])
    redis.call('ZREM', KEYS[3], KEYS[1])
elseif action == 'finish' then
    redis.call('HSET', KEYS[1], 'version', VERSION, 'fingerprint', fingerprint, 'record', record)
    redis.call('HDEL', KEYS[1], 'holder', 'lease_end', 'started', 'since')
    keep(keep_record_for)
else
    redis.call('HSET', KEYS[1], 'lease_end', digits(now + lease))
    if action == 'start' then redis.call('HSET', KEYS[1], 'started', '1') end
    keep(keep_for)
end
return 1
