"""What the client and the server share: JSON, the wire, events, cursors, durations and limits. It does no I/O."""
