local holder, fingerprint, lease, keep_for, capacity, share_of_room = unpack(ARGV)

local version, known, record, lease_end, started, since =
    unpack(redis.call('HMGET', KEYS[1], 'version', 'fingerprint', 'record', 'lease_end', 'started', 'since'))
if version then
    if version ~= VERSION then return { 'unreadable', version } end
    local lapsed = not record and tonumber(lease_end) <= now
    if started or not lapsed then
        if known ~= fingerprint then return { 'conflict', '' } end
        if record then return { 'done', record } end
        if lapsed then return { 'abandoned', '' } end
        return { 'busy', digits(math.max(0, now - since)) }
    end
end

for set = 2, 3 do
    redis.call('ZREMRANGEBYSCORE', KEYS[set], '-inf', digits(now))
end
local room = math.max(0, capacity - redis.call('ZCARD', KEYS[3]))
if not version and redis.call('ZCARD', KEYS[2]) >= share_of_room * room then return { 'full', '' } end

redis.call('HSET', KEYS[1], 'version', VERSION, 'fingerprint', fingerprint, 'holder', holder,
    'lease_end', digits(now + lease), 'since', digits(now))
keep(keep_for)
return { 'won', '' }
