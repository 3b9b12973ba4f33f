-- Tries for the lock, and tells whether the caller may go ahead. The lock only settles whose turn it is:
-- the guard keeps commits safe without it.

if redis.call('HEXISTS', ROWS, REVISION) == 0 then
  return true
end

local function claim(field, length)
  redis.call('HSET', ROWS, field, string.format('%s %.0f %d', given.token, milliseconds(), length))
end

-- One waiter has the next turn, or a busy holder would take the lock again before anyone saw it free.
local waiter, left = claimant(WAITER)
if waiter and waiter ~= given.token then
  return false
end
if claimant(HOLDER) then
  if not waiter or left < given.wait_ms / 2 then
    claim(WAITER, given.wait_ms)
  end
  return false
end
redis.call('HDEL', ROWS, WAITER)
claim(HOLDER, given.hold_ms)
return true
