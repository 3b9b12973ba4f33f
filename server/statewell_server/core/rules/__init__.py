"""The rules of StateService, one class for each operation, and the sweeper's steps."""
