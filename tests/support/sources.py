"""A source for `poll` to read, which remembers what it was asked and what was handled."""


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
