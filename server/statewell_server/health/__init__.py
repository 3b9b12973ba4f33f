"""What looks at the engine from above: readiness, and the monitor of stalled work."""
