"""Carries requests to a server and brings answers back: channels, the stream, retries and request ids."""
