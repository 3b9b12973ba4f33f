-- Returns nothing if the guard or the lock stood in the way, and otherwise the earliest expiry beforehand.
--
-- Redis undoes nothing when a script fails, so all that can refuse comes before the first write.
-- Lack of memory does too: a script with a #! line is checked for it once, before it starts.

local revision = redis.call('HGET', ROWS, REVISION)
local holder = claimant(HOLDER)
if (revision or '0') ~= given.expected or (holder and holder ~= given.token) then
  return false
end
if revision and is_split() then
  return SPLIT
end
for command, key in pairs({HSET = ROWS, HDEL = ROWS, ZADD = NAMES, ZREM = EXPIRIES}) do
  if not redis.acl_check_cmd(command, key, '0', '0') then
    return {err = 'NOPERM this user may not run ' .. command}
  end
end

if not revision then
  redis.call('UNLINK', NAMES)
  redis.call('UNLINK', EXPIRIES)
  redis.call('ZADD', NAMES, 0, '')
  redis.call('ZADD', EXPIRIES, 'inf', '')
end
local earliest = earliest_expiry()

redis.call('HSET', ROWS, REVISION, given.revision, NAMESPACE, given.namespace)
call_over('HDEL', ROWS, given.deletes)
call_over('ZREM', NAMES, given.deletes)
call_over('ZREM', EXPIRIES, given.deletes)
call_over('ZREM', EXPIRIES, given.lasting)
call_over('HSET', ROWS, given.rows)
call_over('ZADD', NAMES, given.names)
call_over('ZADD', EXPIRIES, given.expiries)
if holder then
  redis.call('HDEL', ROWS, HOLDER)
end
return earliest
