"""The rules: pure functions of a snapshot and the requests that meet it."""
