"""Kernels written in Python, and their compiled variants."""

from __future__ import annotations

import ast
import functools
import inspect
import io
import operator
import pickle
import time
from collections.abc import Callable
from typing import Any, overload

from cubenb.compiler import check_definition, compile_program
from cubenb.compiler.function import CubeFunction
from cubenb.compiler.signature import DEFAULT_LOOP_LIMIT, Signature, Target
from cubenb.errors import SourceError, Triple
from cubenb.limits import Limits
from cubenb.runtime.arguments import Arguments
from cubenb.runtime.binder import make_binder
from cubenb.runtime.clients import Client, checked_client, default_client, default_if_open
from cubenb.runtime.compiled import CompiledKernel, CompiledProgram
from cubenb.runtime.launcher import Launchable, Launcher, checked_triple, chosen_cube
from cubenb.runtime.plan import Plan

MAX_VARIANTS = 1024
MAX_BINDERS = 6
"""A warm launch tries this many variants in turn, the latest first."""
MAX_LOOP_LIMIT = 2**31 - 1


class Kernel(Launchable, CubeFunction):
    """A cube function: launch it with `kernel[cube_count, cube_dim](...)`, or call it from another one."""

    def __init__(self, function: Any, loop_limit: int | None = None) -> None:
        CubeFunction.__init__(self, function.function if isinstance(function, CubeFunction) else function)
        self.loop_limit = DEFAULT_LOOP_LIMIT if loop_limit is None else operator.index(loop_limit)
        if not 1 <= self.loop_limit <= MAX_LOOP_LIMIT:
            raise ValueError(f"loop_limit must be from 1 to {MAX_LOOP_LIMIT}, not {loop_limit}")
        self._forget_launches()

    def _forget_launches(self) -> None:
        super()._forget_launches()
        self._variants: dict[Any, CompiledProgram] = {}
        self._checked: CompiledProgram | None = None

    def __getstate__(self) -> dict[str, Any]:
        caches = "_launchers", "_binders", "_recent_client", "_variants", "_checked", "_binding"
        return {name: value for name, value in super().__getstate__().items() if name not in caches}

    def __reduce__(self) -> Any:
        """By value, even under plain pickle, since another process can't import a notebook."""
        import cloudpickle

        class Pickler(cloudpickle.Pickler):
            def reducer_override(self, value: Any) -> Any:
                if isinstance(value, Kernel):
                    return object.__new__, (type(value),), value.__getstate__()
                return super().reducer_override(value)

        Pickler(stream := io.BytesIO()).dump(self)
        return pickle.loads, (stream.getvalue(),)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_launches()

    @property
    def variants(self) -> list[CompiledKernel]:
        """What has been compiled, oldest first. Before any launch, that is what `check` made."""
        return [*self._variants.values()] or ([self._checked] if self._checked else [])

    def check(self, names_may_follow: bool = False) -> CompiledKernel | None:
        """Compile a fully annotated kernel, so that mistakes show where it is defined. Opens no device."""
        if (specs := self.annotated_specs()) is None:
            return None
        for launched in reversed(list(self._variants.values())):
            if launched.ir.signature.arguments == specs and launched.ir.captures.unchanged():
                return launched
        client = default_if_open()
        cube_dim = chosen_cube(1, client.limits if client else Limits.preset("webgpu"))
        signature = Signature(specs, cube_dim, client.target if client else Target(), self.loop_limit)
        start = time.perf_counter()
        program = check_definition(self, signature, names_may_follow)
        seconds = time.perf_counter() - start
        self._checked = None if program is None else CompiledProgram(self, None, program, seconds)
        return self._checked

    def compile(
        self, /, *args: Any, cube_dim: Any = None, client: Client | None = None, **kwargs: Any
    ) -> CompiledKernel:
        """The variant for these arguments, which a fully annotated kernel can do without. Refusals raise."""
        specs = None if args or kwargs else self.annotated_specs()
        if specs is None:
            arguments = self._flatten(self._bind(args, kwargs), client)
            specs, client = arguments.specs, arguments.client
        client = default_client() if client is None else checked_client(client)
        dim = chosen_cube(1, client.limits) if cube_dim is None else checked_triple("cube_dim", cube_dim, 1)
        compiled = self._variant(client, specs, dim)
        if refusal := compiled.refusal():
            raise refusal
        compiled.loaded(False)
        return compiled

    def _variant(self, client: Client, specs: Any, cube_dim: Triple) -> CompiledProgram:
        key = client, specs, cube_dim
        if (found := self._variants.get(key)) is not None:
            if found.ir.captures.unchanged():
                return found
            self._drop(key)
        signature, checked = Signature(specs, cube_dim, client.target, self.loop_limit), self._checked
        if checked is not None and checked.signature == signature and checked.ir.captures.unchanged():
            found = checked.for_client(client)
        else:
            start = time.perf_counter()
            program = compile_program(self, signature)
            found = CompiledProgram(self, client, program, time.perf_counter() - start)
        if len(self._variants) >= MAX_VARIANTS:
            self._drop(next(iter(self._variants)))
        self._variants[key] = found
        return found

    def _drop(self, key: Any) -> None:
        if (dropped := self._variants.pop(key, None)) is not None:
            for binders in list(self._binders.values()):
                binders[:] = [binder for binder in binders if binder not in dropped.binders.values()]

    def _arity(self) -> int:
        code = self.function.__code__
        return -1 if code.co_kwonlyargcount else code.co_argcount

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        code, binding = vars(self).get("_binding", (None, None))
        if code is not self.function.__code__:
            code, binding = self._binding = self.function.__code__, _binding_for(self.function)
        try:
            return binding(*args, **kwargs)
        except TypeError as error:
            names = ", ".join(parameter.name for parameter in self.parameters)
            raise TypeError(f"{error}: the parameters of {self.name} are ({names})") from None

    def _flatten(self, args: tuple[Any, ...], client: Client | None = None, count: Any = None) -> Arguments:
        _ = self.source_file  # It notices a reloaded function, whose parameters may have changed.
        if len(args) != len(self.parameters):
            args = self._bind(args, {})
        named = [(p.name, p.annotation, value) for p, value in zip(self.parameters, args, strict=True)]
        return Arguments(named, client, count)

    def _plan(self, launcher: Launcher, args: tuple[Any, ...]) -> Plan:
        count = launcher.cube_count
        arguments = self._flatten(args, count=None if isinstance(count, tuple) else count)
        shape = launcher.geometry(arguments.client.limits)
        compiled = self._variant(arguments.client, arguments.specs, shape.cube_dim)
        if launcher.cube_dim is None and compiled.ir.needs_cube_dim:
            raise ValueError(
                f"{self.name} uses shared memory or planes, so its result depends on the size of a cube: "
                f"give one, as in {launcher.label[:-1]}, cube_dim=256)"
            )
        if not compiled.uses:
            compiled.name_tensors({leaf: arguments.leaves[leaf].name for leaf in arguments.tensors})
        return Plan(launcher, arguments, shape, compiled)

    def _warm(self, launcher: Launcher, plan: Plan, args: tuple[Any, ...]) -> None:
        compiled, arguments = plan.compiled, plan.arguments
        assert isinstance(compiled, CompiledProgram)
        compiled.launches += 1
        # The first launch is spared the work, since most edits of a kernel are launched once.
        if compiled.launches < 2 or compiled.ir.prints or arguments.host_arrays or not arguments.tensors:
            return
        if not compiled.is_loaded(plan.folded) or (binders := launcher.aim(plan.client)) is None:
            return
        if (shortcut := plan.client.backend.shortcut(compiled.loaded(plan.folded))) is None:
            return
        self._recent_client = plan.client
        key = plan.folded, *(type(leaf) for leaf in args)
        if (binder := compiled.binders.get(key)) is None:
            binder = compiled.binders[key] = make_binder(compiled, shortcut, args)
        binders[:] = [binder, *(other for other in binders if other is not binder)][:MAX_BINDERS]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run a helper as plain Python, as `comptime(...)` may. A kernel has to be launched."""
        definition: ast.AST = self.definition
        returns = (isinstance(node, ast.Return) and node.value is not None for node in ast.walk(definition))
        if not isinstance(definition, ast.Lambda) and not any(returns):
            raise TypeError(
                f"{self.name} is a kernel, so say how many units run it: {self.name}.over(n)(...), "
                f"or {self.name}[cube_count, cube_dim](...)"
            )
        return self.function(*args, **kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __repr__(self) -> str:
        return f"<cube function {self.name}({', '.join(inspect.signature(self.function).parameters)})>"


def _binding_for(function: Any) -> Callable[..., tuple[Any, ...]]:
    """A function with the same parameters that gives their values, so that Python does the matching."""
    signature = inspect.signature(function, follow_wrapped=False)
    bare = [one.replace(annotation=one.empty, default=one.empty) for one in signature.parameters.values()]
    names = "".join(f"{one.name}, " for one in bare if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    binding = eval(f"lambda {str(inspect.Signature(bare))[1:-1]}: ({names})")
    binding.__defaults__, binding.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    binding.__qualname__ = function.__name__
    return binding


@overload
def cube(function: Callable[..., Any], /, *, loop_limit: int | None = None) -> Kernel: ...
@overload
def cube(*, loop_limit: int | None = None) -> Callable[[Callable[..., Any]], Kernel]: ...
def cube(function: Any = None, /, *, loop_limit: int | None = None) -> Any:
    """Make a cube function. `loop_limit` is how many passes of `while` loops end a unit as endless."""
    if function is None:
        return functools.partial(cube, loop_limit=loop_limit)
    kernel = Kernel(function, loop_limit)
    try:
        kernel.check(names_may_follow=True)
    except SourceError as error:
        raise error.with_traceback(None) from None
    return kernel
