-- Records the store's format unless it has a later one, and returns what it had. A plain SET would be refused
-- when memory is full. No format so far has needed any row to change.

local found = redis.call('GET', KEYS[1])
if not found or (given.upgrade and string.match(found, '^%d+$') and tonumber(found) < given.format) then
  redis.call('SET', KEYS[1], given.format)
end
return found
