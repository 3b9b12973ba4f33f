-- Measures the next rows above `after`. Returns the last one's name, and {space, rows, bytes} for each key space.

if redis.call('HEXISTS', ROWS, REVISION) == 0 then
  return {false, {}}
end
if is_split() then
  return SPLIT
end

local last, sums, bytes = false, {}, 0
for _, name in ipairs(redis.call('ZRANGE', NAMES, '(' .. given.after, '+', 'BYLEX', 'LIMIT', 0, given.limit)) do
  local space = string.match(name, '^.[\128-\191]*')  -- One character of UTF-8.
  if #sums == 0 or sums[#sums][1] ~= space then
    sums[#sums + 1] = {space, 0, 0}
  end
  local sum, size = sums[#sums], #name + value_bytes(redis.call('HGET', ROWS, name))
  last, sum[2], sum[3], bytes = name, sum[2] + 1, sum[3] + size, bytes + size
  if bytes >= given.max_bytes then
    break
  end
end
return {last, sums}
