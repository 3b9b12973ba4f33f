"""Random calls and watches through the public client, all recorded."""

import contextlib
import itertools
import random
import threading
import time

import statewell
from tests.faults.checkers import sighted_ids
from tests.faults.history import FAILED, FENCED_OFF, UNKNOWN, Action, Call, Change, Conflict, History, Hold, Watch

NAMESPACES = ["north", "south"]
_THREADS_PER_CLIENT = 8  # Enough for calls to share commits.
_PREFIXES = ["", "value"]
_LAST_KEY = "value-last"  # Under each of those prefixes.
_MIX = ["get", "set", "seen"] * 3 + ["advance", "increment"] * 2 + ["delete"]
_LEASE_SECONDS = 0.5
_CATCH_UP_SECONDS = 60

_RESULTS = {
    "get": lambda entry: (entry.value, entry.version),
    "check": lambda result: result.version,
    "list": lambda listing: [(entry.key, entry.value, entry.version) for entry in listing],
    "set": lambda result: result.version,
    "advance": lambda result: (result.value, result.version, result.advanced),
    "increment": lambda result: (result.value, result.version),
    "delete": lambda result: result.deleted,
    "seen": lambda result: result.was_new,
}


@contextlib.contextmanager
def running(addresses, seed):
    """Gives a History for each namespace. Leave the block with all replicas well, and they are complete."""
    histories = {namespace: History() for namespace in NAMESPACES}
    stopping, numbers = threading.Event(), itertools.count(1)
    # Those that keep to one replica and give up soon meet every fault, and leave writes in doubt.
    options = [{"address": address, "timeout": 0.5} for address in addresses]
    options += [{"address": addresses, "timeout": 10, "stream": stream} for stream in (True, False)]
    with contextlib.ExitStack() as stack:
        patient = stack.enter_context(statewell.Client(addresses))
        clients = [stack.enter_context(statewell.Client(**each)) for each in options] * _THREADS_PER_CLIENT
        watchers = [
            stack.enter_context(Watcher(patient, namespace, history, prefix))
            for namespace, history in histories.items()
            for prefix in _PREFIXES
        ]
        workers = [
            Worker(client, NAMESPACES[index % 2], histories, random.Random(f"{seed} {index}"), numbers)
            for index, client in enumerate(clients)
        ]
        threads = [threading.Thread(target=worker.work, args=[stopping], daemon=True) for worker in workers]
        for thread in threads:
            thread.start()
        try:
            yield histories
        finally:
            stopping.set()
            for thread in threads:
                thread.join()
        for namespace in NAMESPACES:
            _read_back(Worker(patient, namespace, histories, None, numbers))
        for watcher in watchers:
            watcher.history.watches.append(watcher.finish())


def _read_back(worker):
    client, namespace, history = worker.client, worker.namespace, worker.history
    listing = client.list(namespace=namespace)
    history.values = {entry.key: (entry.value, entry.version) for entry in listing}
    history.values_version = listing.version
    ids = sorted(sighted_ids(history))
    history.ids = set(ids) - set(client.seen_many("ids", ids, record=False, namespace=namespace).new_ids)
    worker.call([Action("set", _LAST_KEY, "last")])
    with Watcher(client, namespace, history, "") as watcher:
        history.log = watcher.finish().changes


class Worker:
    def __init__(self, client, namespace, histories, chance, numbers):
        self.client, self.namespace, self.history = client, namespace, histories[namespace]
        self._chance, self._numbers = chance, numbers
        self._versions = {}
        self._old_lease = None

    def work(self, stopping):
        moves = {self._single: 73, self._transaction: 15, self._snapshot: 4, self._hold: 3, self._stale_write: 5}
        while not stopping.is_set():
            try:
                self._chance.choices(list(moves), list(moves.values()))[0]()
            except Exception as error:
                self.history.surprises.append(repr(error))

    def call(self, actions, lease=None):
        options = {"namespace": self.namespace} | ({"fence": lease} if lease else {})
        start = time.monotonic()
        try:
            answers = zip(actions, self._send(actions, options), strict=True)
            result = [_RESULTS[action.name](answer) for action, answer in answers]
        except statewell.Conflict as error:
            result = Conflict(error.current_version)
            self._versions[error.key] = error.current_version
        except statewell.LeaseLost:
            result = FENCED_OFF
        except statewell.Unavailable as error:
            result = UNKNOWN if error.outcome_unknown else FAILED
        call = Call(tuple(actions), result, start, time.monotonic(), lease.token if lease else 0)
        self.history.calls.append(call)
        return call

    def _send(self, actions, options):
        if len(actions) == 1:
            return [_invoke(self.client, actions[0], **options)]
        transaction = self.client.transaction(**options)
        for action in actions:
            _invoke(transaction, action)
        return transaction.commit()

    def _single(self):
        action = self._action()
        if action.name == "set" and self._chance.random() < 0.4:
            for _, (_, version) in self.call([Action("get", action.key)]).answers():
                self.call([action._replace(expected_version=version)])
        else:
            self.call([action])

    def _transaction(self):
        actions = [self._set(), *(self._action() for _ in range(self._chance.randint(1, 3)))]
        # A check that fails must undo what came before it. On a key that the transaction itself has written,
        # it would report a version that never came to be, which no model can know.
        key = self._key("value")
        if all(action.key != key for action in actions):
            check = Action("check", key, expected_version=self._versions.get(key, 0))
            actions.insert(self._chance.randint(0, len(actions)), check)
        self.call(actions)

    def _snapshot(self):
        gets = [Action("get", self._key()) for _ in range(3)]
        self.call(self._chance.choice([gets, [Action("list", self._chance.choice(_PREFIXES))]]))

    def _hold(self):
        start = time.monotonic()
        with (
            contextlib.suppress(statewell.LeaseHeld, statewell.Unavailable),
            self.client.lease("lease", f"{_LEASE_SECONDS * 1000:.0f}ms", namespace=self.namespace) as lease,
        ):
            granted, self._old_lease = time.monotonic(), lease
            try:
                self.call([self._set()], lease)
                self.call([self._set(), self._action()], lease)
            finally:
                safe_until = min(time.monotonic(), start + _LEASE_SECONDS)
                self.history.holds.append(Hold(lease.token, start, granted, safe_until))

    def _stale_write(self):
        self.call([self._set()], self._old_lease)

    def _action(self):
        number, name = next(self._numbers), self._chance.choice(_MIX)
        nearby = number + self._chance.randrange(100)
        match name:
            case "set":
                return self._set()
            case "seen":
                return Action(name, "ids", str(nearby // 10))
            case "advance":
                return Action(name, self._key("cursor"), nearby * 10**9 + number)
            case "increment":
                return Action(name, self._key("counter"), number)
        return Action(name, self._key())

    def _set(self):
        return Action("set", self._key("value"), f"v{next(self._numbers)}", expires=self._chance.random() < 0.1)

    def _key(self, kind=None):
        return f"{kind or self._chance.choice(['value', 'value', 'cursor', 'counter'])}-{self._chance.randrange(3)}"


def _invoke(target, action, **options):
    """Calls the method of a client or of a transaction."""
    if action.name == "check":
        return target.check(action.key, action.expected_version)
    if action.expected_version is not None:
        options["expected_version"] = action.expected_version
    if action.expires:
        options["ttl"] = "20ms"
    arguments = [] if action.argument is None else [action.argument]
    return getattr(target, action.name)(action.key, *arguments, **options)


class Watcher:
    """Follows a namespace from its beginning to the last write of the run."""

    def __init__(self, client, namespace, history, prefix):
        self.history = history
        self._seen = Watch(prefix, [])
        self._watch = client.watch(prefix, after_version=0, namespace=namespace)
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def finish(self):
        self._thread.join(_CATCH_UP_SECONDS)
        return self._seen

    def _follow(self):
        try:
            for change in self._watch:
                self._seen.changes.append(Change(change.version, change.key, change.kind, change.value))
                if change.key == _LAST_KEY:
                    return
        except Exception as error:
            self.history.surprises.append(f"a watch ended in {error!r}")

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._watch.close()
        self._thread.join()
