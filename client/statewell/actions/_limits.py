"""The limits of action files. Those of keys and values are in `statewell.limits`."""

MAX_FILE_BYTES = 1024 * 1024
MAX_FILE_DEPTH = 64
MAX_FILE_NODES = 100_000
MAX_FILE_ACTIONS = 1000

MAX_URL_CHARACTERS = 64 * 1024
MAX_REPLY_BYTES = 16 * 1024 * 1024
MAX_REDIRECTS = 5
DEFAULT_HTTP_SECONDS = 30

# Markers that quote one another can multiply a value, as aliases can.
MAX_INSERTED_CHARACTERS = 2 * MAX_REPLY_BYTES
