"""The image's health check: exits with 0 if the server that the STATEWELL_ variables describe is ready."""

import http.client
import os
import socket
import ssl
import sys

_SECONDS = 4


def problem() -> str | None:
    host, _, port = os.environ["STATEWELL_HTTP_LISTEN"].rpartition(":")
    address = {"0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(host, host.strip("[]")), int(port)
    if os.environ.get("STATEWELL_TLS_CLIENT_CA"):
        # With no client certificate to show, an open port is all that can be seen.
        socket.create_connection(address, _SECONDS).close()
        return None
    if os.environ.get("STATEWELL_TLS_CERT"):
        # The certificate names the service, not this container's own address, and nothing secret is sent.
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(*address, timeout=_SECONDS, context=context)
    else:
        connection = http.client.HTTPConnection(*address, timeout=_SECONDS)
    connection.request("GET", "/readyz")
    reply = connection.getresponse()
    return None if reply.status == 200 else f"not ready: {reply.read().decode().strip()}"


if __name__ == "__main__":
    try:
        sys.exit(problem())
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"no answer: {error}")
