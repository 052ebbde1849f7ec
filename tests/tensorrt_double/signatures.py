"""Hold each use of a stand-in object to the class of the same name in NVIDIA's real bindings."""

import inspect
import re

import tensorrt_bindings as real

_PLAIN_TYPES = {"str": str, "bool": bool, "int": int, "SupportsInt": int, "Dims": (tuple, list)}


class Held:
    def __getattribute__(self, name):
        if name.startswith("_"):
            return object.__getattribute__(self, name)
        member = getattr(getattr(real, type(self).__name__), name)
        try:
            value = object.__getattribute__(self, name)
        except AttributeError:  # Polygraphy would take this for an older release, and go on.
            raise NotImplementedError(f"the double lacks {type(self).__name__}.{name}") from None
        assert callable(value) == callable(member), name
        return held(value, member) if callable(value) else value

    def __setattr__(self, name, value):
        assert name.startswith("_") or getattr(getattr(real, type(self).__name__), name).fset
        object.__setattr__(self, name, value)


def held(function, member):
    def call(*args, **kwargs):
        require_fit(member, args, kwargs)
        return function(*args, **kwargs)

    return call


def require_fit(member, args, kwargs=None):
    """pybind11 gives signatures only in docstrings, a line for each overload."""
    overloads = re.findall(rf"^(?:\d\. )?{member.__name__}\((.*)\) -> ", member.__doc__, re.M)
    assert any(_fits(text, args, kwargs or {}) for text in overloads), (member.__doc__, args)


def _fits(text, args, kwargs):
    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            annotation=kind.split(" = ")[0].split(" | ")[0].rpartition(".")[2],
            default=None if " = " in kind else inspect.Parameter.empty,
        )
        for name, kind in re.findall(r"(\w+): (.*?)(?:, (?=\w+: )|$)", text)
        if name != "self"
    ]
    signature = inspect.Signature(parameters)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError:
        return False
    return all(_is_a(value, signature.parameters[name].annotation) for name, value in given.items())


def _is_a(value, kind):
    if kind.lower() == "buffer":
        return isinstance(value, bytes | memoryview)
    if kind in _PLAIN_TYPES:
        return isinstance(value, _PLAIN_TYPES[kind])
    return not hasattr(real, kind) or kind in [base.__name__ for base in type(value).__mro__]
