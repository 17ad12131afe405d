redis.call('SETNX', KEYS[1], ARGV[1])
return { redis.call('GET', KEYS[1]), now }
