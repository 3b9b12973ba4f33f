"""What every operation runs in: a way to send and to wait, and the holds that are kept alive meanwhile."""
