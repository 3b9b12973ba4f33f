"""Pollers: the rules of PollerService, and of the poll calls of the first release."""
