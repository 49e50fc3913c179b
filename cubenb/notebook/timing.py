"""The `%cube_time` magic."""

from __future__ import annotations

import re
import textwrap
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import needs_local_scope, no_var_expand, output_can_be_silenced

from cubenb.runtime.measurements import Benchmark
from cubenb.runtime.timing import benchmark_call

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_OPTION = re.compile(r"\s*--([\w-]+)(?:=|\s+|$)(\S*)")
_WORK = {"flops": "flops", "bytes": "nbytes"}


class TimeMagic:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell

    @no_var_expand
    @needs_local_scope
    @output_can_be_silenced
    def cube_time(self, line: str, cell: str = "", local_ns: dict[str, Any] | None = None) -> Benchmark:
        """Time the launches that a statement or a cell makes, on the device's own clock.

        ::

            %cube_time axpy.over(n)(2.0, x, y)
            result = %cube_time --flops 2*n**3 matmul[grid, (16, 16)](a, b, c)

            %%cube_time --bytes 12*n
            first[4, 256](x, y)
            second[4, 256](y, z)

        The code runs once, and its launches are then replayed. Tensors and arrays keep the values that
        they had before, and names that the code assigns are forgotten. The result is a Benchmark.

        --flops EXPRESSION  the floating-point operations in one run, to show FLOP/s
        --bytes EXPRESSION  the bytes that one run moves, in place of the size of the tensors

        Write the expressions without spaces.
        """
        __tracebackhide__ = True
        names = {**self.shell.user_global_ns, **(local_ns or {})}
        work = {}
        while option := _OPTION.match(line):
            if option[1] not in _WORK or not option[2]:
                raise UsageError(
                    f"the options are --flops EXPRESSION and --bytes EXPRESSION, not {option[0].strip()}"
                )
            work[_WORK[option[1]]], line = eval(option[2], names), line[option.end() :]
        source = f"{line.strip()}\n{textwrap.dedent(cell)}".strip()
        if not source:
            raise UsageError("give a launch to time, as in %cube_time kernel[4, 256](x)")
        python = self.shell.transform_cell(source)
        code = compile(python, self.shell.compile.cache(python, self.shell.execution_count), "exec")
        label = "; ".join(text for text in map(str.strip, source.split("\n")) if text[:1] not in "#")
        return benchmark_call(lambda: exec(code, names), label).with_work(**work)


def install(shell: InteractiveShell) -> None:
    shell.register_magic_function(TimeMagic(shell).cube_time, "line_cell", "cube_time")


def remove(shell: InteractiveShell) -> None:
    for magics in shell.magics_manager.magics.values():
        magics.pop("cube_time", None)
