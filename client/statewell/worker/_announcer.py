"""Tells the platform of an outgoing event, at the incoming one's `callback_url`."""

from __future__ import annotations

import urllib3

from statewell._contract import json_text
from statewell.errors import InvalidArgument, Unavailable
from statewell.worker._event import Event
from statewell.worker._invocation import Outcome

_TIMEOUT_SECONDS = 30
_RETRIES = urllib3.Retry(
    total=6,
    redirect=False,  # The token must reach no other address.
    allowed_methods=["POST"],
    status_forcelist=[429, *range(500, 600)],
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)


class Announcer:
    """The constructor checks the event, so that a bad one fails before anything is saved."""

    def __init__(self, event: Event) -> None:
        self._context = event.payload.event_context
        self._url = self._context.callback_url
        if not self._url:
            return
        try:
            url = urllib3.util.parse_url(str(self._url))
        except urllib3.exceptions.LocationParseError:
            url = urllib3.util.Url()
        if url.scheme not in ("http", "https") or not url.host:
            raise InvalidArgument("callback_url is not an http or https URL")
        self._host = url.host  # The rest of a URL may be a secret.
        self._headers = {"Content-Type": "application/json"}
        if token := event.context.secrets.service_account_token:
            if not (isinstance(token, str) and token.isascii() and token.isprintable()):
                raise InvalidArgument("service_account_token has characters that a header cannot carry")
            self._headers["Authorization"] = token
        json_text.encode(self._context, "event_context")

    def post(self, outcome: Outcome) -> None:
        """Retries a failed connection, 5xx and 429. Raises Unavailable if the event is not accepted."""
        if not self._url:
            return
        event = {"event_type": outcome.event_type, "event_context": self._context, "event_data": outcome.data}
        body = json_text.encode(event, "event")
        try:
            with urllib3.PoolManager(retries=_RETRIES, timeout=_TIMEOUT_SECONDS) as pool:
                answer = pool.request("POST", self._url, body=body.encode(), headers=self._headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            problem = f"failed with {type(getattr(error, 'reason', error)).__name__}"
        else:
            if 200 <= answer.status < 300:
                return
            problem = f"answered {answer.status}"
        raise Unavailable(f"{outcome.event_type} is recorded, but its callback to {self._host} {problem}")
