"""Teach a robot a task's objects with a few questions, then find them."""

import lazy_loader

# __init__.pyi lists the names. Each is imported at its first use, so that `where` starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
