"""Tab completion of the kernel vocabulary, which is in no namespace for IPython to find."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher

from cubenb import lang

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


@context_matcher()
def match_vocabulary(context: CompletionContext) -> SimpleMatcherResult:
    in_kernel_cell = re.search(
        r"^[ \t]*%%cube(?!\w|.*--lang[ =]+(?!python))", context.full_text, re.MULTILINE
    )
    names = [name for name in lang.__all__ if in_kernel_cell and name.startswith(context.token)]
    completions = [SimpleCompletion(name, type=_kind(getattr(lang, name))) for name in names]
    return {"completions": completions, "suppress": False}


def _kind(value: object) -> str:
    return "class" if isinstance(value, type) else "function" if callable(value) else "instance"


def install(shell: InteractiveShell) -> None:
    remove(shell)
    shell.Completer.custom_matchers.append(match_vocabulary)


def remove(shell: InteractiveShell) -> None:
    if match_vocabulary in shell.Completer.custom_matchers:
        shell.Completer.custom_matchers.remove(match_vocabulary)
