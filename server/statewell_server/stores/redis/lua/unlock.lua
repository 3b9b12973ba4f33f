-- Ends a locked round that committed nothing.

if claimant(HOLDER) == given.token then
  redis.call('HDEL', ROWS, HOLDER)
end
