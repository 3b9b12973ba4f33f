-- Comes before every script. Revisions, versions and times stay strings, since Lua's numbers have 53 bits.

local given = cmsgpack.unpack(ARGV[1])

-- A namespace's three keys are declared, except while its slot moves. Redis then refuses a script that declares
-- several keys unless all exist, which would shut out a new namespace until the move had ended.
local ROWS = KEYS[1]
local NAMES = KEYS[2] or ROWS .. ':names'
local EXPIRIES = KEYS[3] or ROWS .. ':expiries'

-- Fields among the rows. No row's name has a NUL.
local REVISION, NAMESPACE, HOLDER, WAITER = '\0revision', '\0namespace', '\0holder', '\0waiter'

local SPLIT = {err = 'TRYAGAIN a namespace has only some of its keys here: its slot is moving, or a key was deleted'}

-- Each sorted set always holds the member '', so one that seems empty is on another node.
local function is_split()
  return type(redis.pcall('ZSCORE', NAMES, '')) ~= 'string' or type(redis.pcall('ZSCORE', EXPIRIES, '')) ~= 'string'
end

-- Runs a command over a list of any length, in pieces that fit Lua's stack and keep pairs together.
local function call_over(command, key, list)
  for first = 1, #list, 1000 do
    redis.call(command, key, unpack(list, first, math.min(first + 999, #list)))
  end
end

local function value_bytes(row)
  return #row - string.find(row, '\0', 1, true)
end

local function earliest_expiry()
  return redis.call('ZRANGE', EXPIRIES, 0, 0, 'WITHSCORES')[2]
end

local function milliseconds()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Who is the lock's HOLDER or WAITER, and for how much longer, unless that has lapsed.
local function claimant(field)
  local claim = redis.call('HGET', ROWS, field)
  if claim then
    local token, from, length = string.match(claim, '(%x+) (%d+) (%d+)')
    local age = math.abs(milliseconds() - from)  -- The clock may have been set back.
    if age < tonumber(length) then
      return token, length - age
    end
  end
end

