-- Notes when namespaces are due for the sweeper. A plain ZADD would be refused when memory is full,
-- which is when the sweeper is needed most.

for namespace, due in pairs(given.due) do
  if given.only_earlier then
    redis.call('ZADD', KEYS[1], 'LT', due, namespace)
  else
    redis.call('ZADD', KEYS[1], due, namespace)
  end
end
