-- The next rows above `after`, each with the bytes of its name and its value.

if redis.call('HEXISTS', ROWS, REVISION) == 0 then
  return {}
end
if is_split() then
  return SPLIT
end

local sizes, bytes = {}, 0
for i, name in ipairs(redis.call('ZRANGE', NAMES, '(' .. given.after, '+', 'BYLEX', 'LIMIT', 0, given.limit)) do
  sizes[i] = {name, #name + value_bytes(redis.call('HGET', ROWS, name))}
  bytes = bytes + sizes[i][2]
  if bytes >= given.max_bytes then
    break
  end
end
return sizes
