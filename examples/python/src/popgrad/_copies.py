"""How the compiled classes are copied and pickled. Stored pickles call `rebuilt` and `traits_of` by these names."""

from typing import Any


def reduced(thing: Any, base: type, arguments: tuple[object, ...]) -> tuple[object, ...]:
    """The `__reduce__` of an object whose compiled part is base(*arguments)."""
    if type(thing) is base:
        return base, arguments
    # Before Python 3.11, `object` has no such method.
    state = thing.__getstate__() if hasattr(thing, "__getstate__") else getattr(thing, "__dict__", None)
    return rebuilt, (type(thing), base, arguments), state


def rebuilt(subclass: type, base: Any, arguments: tuple[object, ...]) -> object:
    """The subclass's own constructor is not called, since it may take other arguments."""
    thing = base.__new__(subclass)
    base.__init__(thing, *arguments)
    return thing


def traits_of(base: Any, landscape: object) -> object:
    return base.traits(landscape)
