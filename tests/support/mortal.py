"""A client that can die in the middle of a run, without a process of its own."""

import contextlib
from datetime import timedelta

import statewell


class Died(BaseException):
    pass


class Mortal:
    """After `die`, nothing more reaches the server until the `life` is over. `at_call` runs before and after each."""

    def __init__(self, client, clock, at_call=lambda: None):
        self._clock, self._dead = clock, False
        transport = client._session.transport
        call = transport.call

        async def mortal_call(*arguments):
            if self._dead:
                raise statewell.Unavailable("the worker is dead")
            at_call()
            answer = await call(*arguments)
            at_call()
            return answer

        transport.call = mortal_call

    def die(self, *_):
        self._dead = True
        raise Died

    @contextlib.contextmanager
    def life(self):
        """If it ends in death, a lease of up to an hour has lapsed afterwards."""
        try:
            yield
        except Died:
            self._clock.advance(timedelta(hours=1))
        self._dead = False
