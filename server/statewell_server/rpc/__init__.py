"""The gRPC way in: decode, call the engine, encode."""
