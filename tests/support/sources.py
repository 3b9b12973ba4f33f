"""A source for `poll` to read, which remembers what it was asked and what was handled."""

from datetime import datetime, timedelta

import statewell


def at(time):
    return f"2025-03-01T{time}Z"


class Source:
    """Its items are pairs of an id and a cursor. It shows them all, whatever `since` is."""

    def __init__(self, state, **options):
        self.state, self.options = state, options
        self.asked, self.handled, self.failing = [], [], set()

    def poll(self, *items, fetch=None, handle=None, **options):
        def ask(since):
            self.asked.append(since)
            return fetch(since) if fetch else items

        options = {"id": lambda item: item[0], "cursor": lambda item: item[1], **self.options, **options}
        return self.state.poll("orders", ask, handle or self.handle, **options)

    def new(self, *items, **options):
        """The ids that one run handles."""
        before = len(self.handled)
        self.poll(*items, **options)
        return self.handled[before:]

    def handle(self, item):
        if item[0] in self.failing:
            raise RuntimeError(f"cannot handle {item[0]}")
        self.handled.append(item[0])

    @property
    def cursor(self):
        return self.state.get("orders").value


class Api:
    """Gives `rows` in pages, and after `quota` requests in one call of `fetch`, answers 429. A row is as for Source."""

    def __init__(self, rows, *, page=10, quota=None, newest_first=False, tokens=False):
        self.rows, self.page, self.quota, self.newest_first, self.tokens = rows, page, quota, newest_first, tokens
        self.asked, self.fetched = [], 0

    def fetch(self, since, resume=None):
        self.asked.append((since, resume))
        rows = [row for row in self.rows if since is None or row[1] >= since]
        rows.sort(key=lambda row: row[1], reverse=self.newest_first)
        for request, offset in enumerate(range(resume or 0, len(rows), self.page)):
            if request == self.quota:
                raise statewell.RetryLater(0)
            following = offset + self.page
            self.fetched += len(rows[offset:following])
            yield from rows[offset:following]
            if self.tokens:
                yield statewell.Resume(following if following < len(rows) else None)

    def poll(self, state, handle=None, **options):
        return state.poll("orders", self.fetch, handle, id=lambda row: row[0], cursor=lambda row: row[1], **options)


def rows_every(seconds, count):
    first = datetime(2025, 3, 1, 10)
    return [(number, f"{first + timedelta(seconds=seconds * number):%Y-%m-%dT%H:%M:%SZ}") for number in range(count)]
