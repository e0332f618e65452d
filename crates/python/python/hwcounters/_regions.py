"""Named regions of a program, with their counts in a result file."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast, overload

from . import _native

Function = TypeVar("Function", bound=Callable[..., Any])

# The ranges that the running task has open, innermost last.
_own_ranges: ContextVar[tuple[int, ...]] = ContextVar("hwcounters_ranges", default=())


class Region:
    """What `region(name)` returns: a context manager and a decorator. It can be used again."""

    __slots__ = ("_name", "_ranges")

    def __init__(self, name: str) -> None:
        _flush_when_a_worker_ends()
        self._name = name
        self._ranges: list[int] = []

    def __enter__(self) -> None:
        _native.push(self._name)

    def __exit__(self, *exception: object) -> None:
        _native.end(self._name)

    # Tasks take turns on a thread, so theirs are ranges, which do not nest in each other.
    async def __aenter__(self) -> None:
        started = _native.start(self._name)
        self._ranges.append(started)
        _own_ranges.set((*_own_ranges.get(), started))

    async def __aexit__(self, *exception: object) -> None:
        # Tasks may share this object. An async generator may be closed by a task that has none.
        own = _own_ranges.get()
        ending = next((one for one in reversed(own) if one in self._ranges), self._ranges[-1])
        _native.stop(ending)
        self._ranges.remove(ending)
        _own_ranges.set(tuple(one for one in own if one != ending))

    def __call__(self, function: Function) -> Function:
        """Make each call of `function` a call of the region."""
        name = self._name
        if not callable(function) or isinstance(function, (type, staticmethod)):
            raise TypeError(
                f"{name!r} must decorate a function, not {function!r}; "
                "put it on each method, below any @staticmethod, @classmethod or @property"
            )
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                f"a generator's work is not done when it is called, so {name!r} would count "
                "nothing; put `with region(...)` inside it, or around the loop over it"
            )

        def counted(*arguments: object, **keywords: object) -> object:
            with self:
                return function(*arguments, **keywords)

        async def awaited(*arguments: object, **keywords: object) -> object:
            async with Region(name):
                return await function(*arguments, **keywords)

        wrapper = awaited if inspect.iscoroutinefunction(function) else counted
        return cast(Function, functools.update_wrapper(wrapper, function))


@overload
def region(name: str) -> Region: ...
@overload
def region(name: Function) -> Function: ...
def region(name: str | Function) -> Region | Function:
    """Count a block, or each call of a function, under a name.

    Write `with region("solve"):`, `async with region("fetch"):` or `@region("solve")`. A bare
    `@region` uses the function's name. Regions nest, and calls are added up by path.

    $HWCOUNTERS_EVENTS names the events, and each process writes a file into $HWCOUNTERS_OUTPUT
    when it ends. What cannot be counted is told on standard error, and never raises.
    """
    if isinstance(name, str):
        return Region(name)
    if not hasattr(name, "__qualname__"):
        raise TypeError(f"a region's name must be a str, not {type(name).__name__}")
    return Region(name.__qualname__)(name)


def mark(name: str) -> None:
    """Note that this point was passed. The result file counts marks, and a trace shows each."""
    _flush_when_a_worker_ends()
    _native.mark(name)


def flush() -> None:
    """Write the result file now, with the calls that have ended. Counting goes on.

    A notebook needs this to see results, and so does a program that ends with `os._exit`.

    Raises:
        Error: The file cannot be written.
    """
    _native.flush()


@functools.cache
def _flush_when_a_worker_ends() -> None:
    """Forked workers of `multiprocessing` end with `os._exit`, which writes no results."""
    import multiprocessing
    import multiprocessing.util

    def flush_a_worker() -> None:
        if multiprocessing.parent_process():
            flush()

    def register(_: object) -> None:
        multiprocessing.util.Finalize(None, flush_a_worker, exitpriority=0)

    # This process may be a worker already. A new one drops the finalizers that it inherits.
    register(None)
    multiprocessing.util.register_after_fork(Region, register)
