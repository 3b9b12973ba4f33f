"""One module for each kind of store that the contract suite runs on.

Its `provide()` is a context manager, which gives a function that returns the URL of an empty store.
"""

import importlib
import pkgutil

KINDS = [module.name for module in pkgutil.iter_modules(__path__)]


def provide(kind):
    return importlib.import_module(f"{__name__}.{kind}").provide()
