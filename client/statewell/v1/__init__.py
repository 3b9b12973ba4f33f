"""Generated from protos/statewell/v1 by `make generate`."""
