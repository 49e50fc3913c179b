"""The `%%cube` cell magic."""

from __future__ import annotations

import argparse
import keyword
from typing import TYPE_CHECKING, Any

from IPython.core import magic_arguments
from IPython.core.error import UsageError
from IPython.core.magic import output_can_be_silenced
from IPython.display import display

from cubenb.notebook import cell, hooks
from cubenb.notebook.views.shader import ShaderView
from cubenb.runtime.kernel import Kernel
from cubenb.runtime.source import Source

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def _passes(text: str) -> int:
    if not text.replace("_", "").isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"give a whole number above 0, such as 100_000_000, not {text!r}")
    return int(text)


class CubeMagic:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell

    @output_can_be_silenced
    @magic_arguments.magic_arguments("%cube")
    @magic_arguments.argument(
        "name", nargs="?", metavar="NAME", help="with --lang, the variable for the shader"
    )
    @magic_arguments.argument(
        "--lang", default="python", help="the cell is shader text in this language: wgsl"
    )
    @magic_arguments.argument("--entry-point", metavar="FUNCTION", help="the shader's function to run: main")
    @magic_arguments.argument("--loop-limit", type=_passes, metavar="N", help="passes before a loop is ended")
    @magic_arguments.argument("-q", "--quiet", action="store_true", help="don't show signatures and shaders")
    def cube(self, line: str, body: str) -> Any:
        """Define GPU kernels in Python.

        Every top-level `def` in the cell becomes a cube function in the notebook. Other statements run as
        usual. The kernel vocabulary (f32, Tensor, ABSOLUTE_POS, shared_array, sync_cube, sqrt and the rest
        of cubenb.lang) needs no import here, and Tab completes it. ::

            %%cube
            def axpy(a: f32, x: Tensor[f32], y: Tensor[f32]):
                i = ABSOLUTE_POS
                if i < len(y):
                    y[i] += a * x[i]

        Then, in this cell or another::

            axpy[4, 256](2.0, x, y)            # 4 cubes of 256 units
            axpy.over(1000)(2.0, x, y)         # or let cubenb choose
            axpy[4, 256].inspect(2.0, x, y)    # the shader, geometry and limits; nothing runs
            axpy[4, 256].trace(2.0, x, y)      # every access, and any race

        A fully annotated kernel is checked at once, and its cell shows its shader.
        """
        __tracebackhide__ = True
        options = magic_arguments.parse_argstring(self.cube, line.partition("#")[0])
        magic_line = cell.magic_line_number(hooks.running_cell(self.shell))
        if options.lang.lower() != "python":
            return self._define_shader(options, body, magic_line)
        if options.name or options.entry_point:
            raise UsageError("NAME and --entry-point are for shader text, as in %%cube --lang wgsl NAME")

        kernels: list[Kernel] = []

        def define(function: Any) -> Kernel:
            kernels.append(function if isinstance(function, Kernel) else Kernel(function, options.loop_limit))
            return kernels[-1]

        value = cell.run(self.shell, body, magic_line, define)
        for kernel in kernels:
            kernel.check(names_may_follow=False)
        if not options.quiet:
            display(*(ShaderView.of(kernel, brief=True) for kernel in kernels if kernel is not value))
        return value

    def _define_shader(self, options: argparse.Namespace, text: str, magic_line: int) -> None:
        name, lang = options.name, options.lang.lower()
        if not name or not name.isidentifier() or keyword.iskeyword(name):
            raise UsageError(f"give the shader a Python name, as in %%cube --lang {lang} my_kernel")
        if options.loop_limit:
            raise UsageError("--loop-limit is for Python kernels: shader text runs as it is written")
        source = Source(text, lang, options.entry_point or "main", name=name, first_line=magic_line + 1)
        self.shell.user_ns[name] = source
        if not options.quiet:
            display(ShaderView.of(source, brief=True))


def install(shell: InteractiveShell) -> None:
    remove(shell)
    shell.register_magic_function(CubeMagic(shell).cube, "cell", "cube")
    shell.input_transformers_cleanup.insert(0, cell.lift_magic_line)


def remove(shell: InteractiveShell) -> None:
    shell.magics_manager.magics["cell"].pop("cube", None)
    if cell.lift_magic_line in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.remove(cell.lift_magic_line)
