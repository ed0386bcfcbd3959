"""`ufunc`: an elementwise function that can also reduce, accumulate and scatter."""

from collections.abc import Callable
from typing import Any

import webjax
from webjax.core.array import Array, ArrayLike
from webjax.core.dtypes import DTypeLike
from webjax.numpy._util import refuse

Function = Callable[..., Any]


def _general() -> Any:
    from webjax.numpy import _ufunc_loops

    return _ufunc_loops


class ufunc:
    """A function of scalars that broadcasts over arrays.

    `call`, `reduce`, `accumulate`, `at` and `reduceat` are faster forms of the methods, which otherwise run as loops.
    """

    def __init__(
        self,
        func: Function,
        /,
        nin: int,
        nout: int,
        *,
        name: str | None = None,
        nargs: int | None = None,
        identity: Any = None,
        call: Function | None = None,
        reduce: Function | None = None,
        accumulate: Function | None = None,
        at: Function | None = None,
        reduceat: Function | None = None,
    ) -> None:
        self.__name__, self.__doc__ = name or func.__name__, func.__doc__
        self.nin, self.nout, self.nargs, self.identity = nin, nout, nargs or nin, identity
        self._func, self._call = func, call
        self._reduce, self._accumulate, self._at, self._reduceat = reduce, accumulate, at, reduceat

    def __repr__(self) -> str:
        return f"<jnp.ufunc '{self.__name__}'>"

    def __call__(self, *args: ArrayLike, out: None = None, where: None = None) -> Any:
        if out is not None or where is not None:
            refuse(self.__name__, out=out, where=where)
        if len(args) != self.nin:
            raise TypeError(f"{self.__name__} takes {self.nin} arrays, got {len(args)}.")
        return (self._call or webjax.numpy.vectorize(self._func))(*args)

    def _check_binary(self, method: str, out: None = None) -> None:
        refuse(f"{self.__name__}.{method}", out=out)
        if (self.nin, self.nout) != (2, 1):
            raise ValueError(f"{self.__name__}.{method} needs a ufunc with two inputs and one output.")

    def reduce(
        self,
        a: ArrayLike,
        axis: Any = 0,
        dtype: DTypeLike = None,
        out: None = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = None,
    ) -> Array:
        """Folds the function over `axis`."""
        self._check_binary("reduce", out)
        if where is not None and self.identity is None and initial is None:
            raise ValueError(f"{self.__name__}.reduce has no identity, so `where` needs `initial`.")
        options = {"axis": axis, "dtype": dtype, "keepdims": keepdims, "initial": initial, "where": where}
        return self._reduce(a, **options) if self._reduce else _general().reduce(self, a, **options)

    def accumulate(self, a: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: None = None) -> Array:
        """The running results of `reduce`."""
        self._check_binary("accumulate", out)
        if self._accumulate:
            return self._accumulate(a, axis=axis, dtype=dtype)
        return _general().accumulate(self, a, axis, dtype)

    def at(self, a: ArrayLike, indices: Any, b: ArrayLike = None, /, *, inplace: bool = True) -> Array:
        """A copy of `a` with the function applied at `indices`, once for each time that an index occurs."""
        if inplace:
            raise NotImplementedError(f"{self.__name__}.at: arrays are immutable. Pass inplace=False for a copy.")
        if (b is None) != (self.nin == 1):
            raise ValueError(f"{self.__name__}.at takes {'no' if self.nin == 1 else 'a'} second operand.")
        if self._at:
            return self._at(a, indices) if b is None else self._at(a, indices, b)
        return _general().at(self, a, indices, b)

    def reduceat(self, a: ArrayLike, indices: Any, axis: int = 0, dtype: DTypeLike = None, out: None = None) -> Array:
        """Reduces the stretches of `axis` that begin at `indices`."""
        self._check_binary("reduceat", out)
        if self._reduceat:
            return self._reduceat(a, indices, axis=axis, dtype=dtype)
        return _general().reduceat(self, a, indices, axis, dtype)

    def outer(self, A: ArrayLike, B: ArrayLike, /) -> Array:
        """The function of each pair of an element of `A` and one of `B`."""
        self._check_binary("outer")
        return _general().outer(self, A, B)


def frompyfunc(func: Function, /, nin: int, nout: int, *, identity: Any = None) -> ufunc:
    """A ufunc from a traceable function of scalars."""
    return ufunc(func, nin, nout, identity=identity)


__all__ = ["frompyfunc", "ufunc"]
