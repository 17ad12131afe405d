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

--- Takes a few expired keys out of a set. Taking them all at once could block the server for seconds.
---@param set string
local function sweep(set)
    local expired = redis.call('ZCOUNT', set, '-inf', digits(now))
    if expired > 0 then redis.call('ZREMRANGEBYRANK', set, 0, math.min(expired, 100) - 1) end
end

---@param set string
---@return integer
local function count_live(set)
    return redis.call('ZCOUNT', set, digits(now + 1), '+inf')
end

sweep(KEYS[2])
sweep(KEYS[3])
-- UNLINK frees a large set on another thread, which letting it expire would not.
for _, set in ipairs(redis.call('ZRANGEBYSCORE', KEYS[4], '-inf', digits(now), 'LIMIT', 0, 2)) do
    redis.call('ZREM', KEYS[4], set)
    if count_live(set) == 0 then redis.call('UNLINK', set) end
end

local room = math.max(0, capacity - count_live(KEYS[3]))
if not version and count_live(KEYS[2]) >= share_of_room * room then return { 'full', '' } end

redis.call('HSET', KEYS[1], 'version', VERSION, 'fingerprint', fingerprint, 'holder', holder,
    'lease_end', digits(now + lease), 'since', digits(now))
keep(keep_for)
return { 'won', '' }
