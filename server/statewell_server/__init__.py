"""The Statewell server. Only `statewell_server.testing` is public."""
