"""What every layer reports to: logs and metrics."""
