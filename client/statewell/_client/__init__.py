"""The public face: the blocking client, and what it shares with the asyncio one."""
