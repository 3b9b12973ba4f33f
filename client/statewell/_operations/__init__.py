"""The client's logic, written once as coroutines that take a Session."""
