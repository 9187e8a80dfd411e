"""Filter, normalize and classify gene-expression matrices too big for RAM.

Each name is imported on first use, because the whole stack takes seconds to load.
"""

import importlib

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    if name in __all__:  # a program that uses bigex may start joblib's workers at any time
        importlib.import_module("bigex.engine.jobs")
    return _load(name)
