"""Syncs: their documents, their lifecycle, and the rules of AdapterStateService."""
