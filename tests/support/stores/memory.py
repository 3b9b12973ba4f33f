import contextlib


def provide():
    return contextlib.nullcontext(lambda: "memory://")
