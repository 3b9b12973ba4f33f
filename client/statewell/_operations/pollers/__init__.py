"""Pollers. Their rules are on the server: this converts types, calls the user's functions and holds the lease."""
