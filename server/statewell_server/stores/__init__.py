"""Stores read rows and commit changes, and know no rules."""
