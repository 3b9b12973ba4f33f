"""Postgres as a store."""
