-- One snapshot: the revision, the clock, the rows wanted by name, and a page for each scan.

local revision = redis.call('HGET', ROWS, REVISION)
if revision and #given.scans > 0 and is_split() then
  return SPLIT
end

local pages = {}
for i, scan in ipairs(given.scans) do
  local names, rows, bytes = {}, {}, 0
  if revision then
    names = redis.call('ZRANGE', NAMES, '(' .. scan.after, '(' .. scan.before, 'BYLEX', 'LIMIT', 0, scan.limit)
  end
  local found = {}
  for j, name in ipairs(names) do
    found[j], rows[j] = name, redis.call('HGET', ROWS, name)
    bytes = bytes + value_bytes(rows[j])
    if bytes >= tonumber(scan.max_bytes) then
      break
    end
  end
  local cut_short = #found == tonumber(scan.limit) or bytes >= tonumber(scan.max_bytes)
  pages[i] = {found, rows, cut_short}
end

return {revision or '0', redis.call('TIME'), call_over('HMGET', ROWS, given.names), pages}
