"""`kernel[cube_count, cube_dim]` and `kernel.over(n)`: a kernel with its geometry, ready to be called."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cubenb import geometry
from cubenb.errors import SourceError, Triple
from cubenb.limits import Limits
from cubenb.runtime import bridge
from cubenb.runtime.clients import Client
from cubenb.runtime.tensor import Tensor

if TYPE_CHECKING:
    from cubenb.runtime.plan import Plan

MAX_LAUNCHERS = 256
"""How many geometries a kernel remembers."""
_CHOSEN_CUBES: dict[int, Triple] = {1: (256, 1, 1), 2: (16, 16, 1), 3: (8, 8, 4)}

Binder = Callable[["Launcher", Triple, int, tuple[Any, ...]], bool]
"""Launches one variant, given the grid and the cube count, or gives False if the arguments don't suit it."""


class Geometry(NamedTuple):
    cube_count: Triple
    """As the kernel sees it."""
    cube_dim: Triple
    grid: Triple
    """As it is dispatched."""

    @property
    def folded(self) -> bool:
        return self.grid != self.cube_count


def checked_triple(name: str, given: Any, least: int) -> Triple:
    """An int, or up to three in x, y, z order, padded with ones."""
    if type(given) is int and given >= least:
        return given, 1, 1
    try:
        parts = tuple(
            map(operator.index, given if isinstance(given, tuple | list) or np.ndim(given) else [given])
        )
    except TypeError:
        hint = ": to round a division up, write -(-n // size)" if isinstance(given, float) else ""
        raise TypeError(f"{name} is an integer or a tuple of up to three, not {given!r}{hint}") from None
    if not 1 <= len(parts) <= 3:
        raise ValueError(f"{name} has one to three values, in x, y, z order, not {given!r}")
    if min(parts) < least:
        raise ValueError(f"{name} must be at least {least} along each axis, but is {given!r}")
    x, y, z, *_ = *parts, 1, 1
    return x, y, z


def chosen_cube(axes: int, limits: Limits) -> Triple:
    """The cube that cubenb picks when left to."""
    return geometry.fitting_cube_dim(_CHOSEN_CUBES[axes], limits)


class Launchable(bridge.Displayed):
    """What `Kernel` and `Source` share: the two ways to give a geometry."""

    name: str

    def _forget_launches(self) -> None:
        self._launchers: dict[Any, Launcher] = {}
        self._binders: dict[Any, list[Binder]] = {}
        self._recent_client: Client | None = None

    def __getitem__(self, key: Any) -> Launcher:
        """`kernel[cube_count, cube_dim]`: each an int or a tuple in x, y, z order."""
        try:
            return self._launchers[key]
        except (KeyError, TypeError):
            pass
        if type(key) is not tuple or len(key) != 2:
            raise TypeError(f"launch with {self.name}[cube_count, cube_dim](...) or {self.name}.over(n)(...)")
        count, dim = key[0], checked_triple("cube_dim", key[1], 1)
        if type(count) is Tensor:
            if count.dtype != np.uint32 or count.region.shape != (3,):
                raise TypeError(
                    f"a tensor that gives the cube count holds three u32 values, but this is {count!r}"
                )
            return Launcher(self, count, dim)
        return self._remember(key, Launcher(self, checked_triple("cube_count", count, 0), dim))

    def over(
        self, n: Any = None, cube_dim: Any = None, *, x: Any = None, y: Any = None, z: Any = None
    ) -> Launcher:
        """Launch `n` units, or `x` by `y` by `z`, rounded up to whole cubes. The kernel guards the rest."""
        key = n, cube_dim, x, y, z
        try:
            return self._launchers[key]
        except (KeyError, TypeError):
            pass
        if isinstance(n, tuple | list):
            raise TypeError(
                "over() takes no tuple, since a NumPy shape runs the other way: name the axes, as in "
                f"{self.name}.over(x=width, y=height)"
            )
        if (n is None) == (x is None and y is None and z is None):
            raise TypeError(
                f"give either a number of units, {self.name}.over(n), or axes, over(x=width, y=height)"
            )
        sizes = n if n is not None else tuple(1 if size is None else size for size in (x, y, z))
        units = checked_triple("the number of units", sizes, 0)
        dim = None if cube_dim is None else checked_triple("cube_dim", cube_dim, 1)
        axes = 0 if n is not None else 3 if z is not None else 2 if y is not None else 1
        return self._remember(key, Launcher(self, None, dim, units, axes))

    def _remember(self, key: Any, launcher: Launcher) -> Launcher:
        if len(self._launchers) >= MAX_LAUNCHERS:
            self._launchers.clear()
        try:
            self._launchers[key] = launcher
        except TypeError:
            pass  # Lists and arrays work too, but are no keys.
        return launcher

    def _arity(self) -> int:
        """How many positional arguments need no `_bind`; -1 if there is no such number."""
        return -1

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """One value for each parameter."""
        raise NotImplementedError

    def _plan(self, launcher: Launcher, args: tuple[Any, ...]) -> Plan:
        raise NotImplementedError

    def _warm(self, launcher: Launcher, plan: Plan, args: tuple[Any, ...]) -> None:
        """Make later launches like this one faster."""


class Launcher:
    """Call it with the kernel's arguments to launch."""

    def __init__(
        self,
        kernel: Launchable,
        cube_count: Triple | Tensor | None,
        cube_dim: Triple | None,
        units: Triple | None = None,
        axes: int = 0,
    ) -> None:
        self.kernel, self.cube_count, self.cube_dim, self.units = kernel, cube_count, cube_dim, units
        self._axes = axes
        """How many axes `over` named; 0 for a plain number of units."""
        self._arity = kernel._arity()
        self._aim: tuple[Sequence[Binder], Triple, int] = (), (0, 0, 0), 0
        if kernel._recent_client is not None:
            self.aim(kernel._recent_client)

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        if kwargs or len(args) != self._arity:
            args = self.kernel._bind(args, kwargs)
        binders, grid, cubes = self._aim
        for binder in binders:
            if binder(self, grid, cubes, args):
                return
        try:
            plan = self.kernel._plan(self, args)
        except (SourceError, TypeError, ValueError, OverflowError) as error:
            # The mistake is the caller's, so the frames that found it would only be noise.
            raise error.with_traceback(None) from error.__cause__
        try:
            plan.run()
        except KeyboardInterrupt as interrupt:
            raise interrupt.with_traceback(None) from None  # Else the simulator's frames fill the page.
        self.kernel._warm(self, plan, args)

    def aim(self, client: Client) -> list[Binder] | None:
        """Point warm launches at a client. Gives its binders for this cube, unless the count needs care."""
        if type(self.cube_count) is Tensor:
            return None
        count, dim, grid = self.geometry(client.limits)
        cubes = math.prod(count)
        if not 0 < cubes * math.prod(dim) <= geometry.MAX_UNITS or any(
            map(operator.gt, grid, client.limits.max_cube_count)
        ):
            return None
        binders = self.kernel._binders.setdefault((client, dim, grid != count, self.cube_dim is None), [])
        self._aim = binders, grid, cubes
        return binders

    def geometry(self, limits: Limits, own_cube: Triple | None = None) -> Geometry:
        """The launch under some limits, legal or not. A count in a tensor stands as (1, 1, 1)."""
        dim = self.cube_dim or own_cube or chosen_cube(self._axes or 1, limits)
        if self.units is None:
            count = self.cube_count if isinstance(self.cube_count, tuple) else (1, 1, 1)
            return Geometry(count, dim, count)
        x, y, z = self.units
        if self._axes:
            count = -(-x // dim[0]), -(-y // dim[1]), -(-z // dim[2])
        else:
            count = -(-x // math.prod(dim)), 1, 1
        rows = -(-count[0] // limits.max_cube_count[0])
        if count[1:] == (1, 1) and 1 < rows <= limits.max_cube_count[1]:
            return Geometry(count, dim, (-(-count[0] // rows), rows, 1))
        return Geometry(count, dim, count)

    @functools.cached_property
    def label(self) -> str:
        """The launch as it was typed."""
        dim = self.cube_dim and geometry.brief(self.cube_dim)
        if self.units is None:
            count = geometry.brief(self.cube_count) if isinstance(self.cube_count, tuple) else "<tensor>"
            return f"{self.kernel.name}[{count}, {dim}]"
        sizes = [f"{axis}={size}" for axis, size in zip("xyz"[: self._axes], self.units, strict=False)]
        given = [*(sizes or [str(self.units[0])]), *([f"cube_dim={dim}"] if dim else [])]
        return f"{self.kernel.name}.over({', '.join(given)})"

    def plan(self, /, *args: Any, **kwargs: Any) -> Plan:
        """All about this launch, without running it."""
        return self.kernel._plan(self, self.kernel._bind(args, kwargs))

    def inspect(self, /, *args: Any, **kwargs: Any) -> Any:
        """Show the shader beside the source, the geometry and the limits used. Nothing runs."""
        return bridge.display().inspect_launch(self.plan(*args, **kwargs))

    def trace(self, /, *args: Any, detailed_cubes: Any = None, **kwargs: Any) -> Any:
        """Run on copies in the simulator, and give the findings and every access.

        In a large launch, single accesses are kept for the `detailed_cubes` only.
        """
        from cubenb.runtime.trace import trace_launch

        return trace_launch(self.plan(*args, **kwargs), detailed_cubes)

    def benchmark(self, /, *args: Any, **kwargs: Any) -> Any:
        """Time the launch on the device. The arguments keep their values."""
        from cubenb.runtime.timing import benchmark_launch

        return benchmark_launch(self.plan(*args, **kwargs))

    def __repr__(self) -> str:
        return f"<{self.label}, not launched: call it with the kernel's arguments>"

    def __reduce__(self) -> Any:
        return Launcher, (self.kernel, self.cube_count, self.cube_dim, self.units, self._axes)
