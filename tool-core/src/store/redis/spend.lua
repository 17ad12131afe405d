return redis.call('SET', KEYS[1], VERSION, 'NX', 'PX', ARGV[1]) and 1 or 0
