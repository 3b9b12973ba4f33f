-- The namespace's name, its earliest expiry, and the name and size of some rows that expire by `now`.

local namespace = redis.call('HGET', ROWS, NAMESPACE)
if not namespace then
  return {false, 'inf', {}}
end
if is_split() then
  return SPLIT
end

local rows = {}
for i, name in ipairs(redis.call('ZRANGE', EXPIRIES, '-inf', given.now, 'BYSCORE', 'LIMIT', 0, given.limit)) do
  rows[i] = {name, redis.call('HSTRLEN', ROWS, name)}
end
return {namespace, earliest_expiry(), rows}
