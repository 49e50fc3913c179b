"""Print cubenb's speed beside Numba, CuPy, Triton and PyTorch, with every result verified.

Peers that are missing or have no GPU are left out. Without a GPU, the sizes are small.
"""

import argparse
import runpy
import sys
from pathlib import Path

from benchmarks import table
from benchmarks.works import works

OTHERS = [
    name for name in ("simulator", "views", "compiler") if Path(__file__).with_name(f"{name}.py").exists()
]
FOOTPRINT = "footprint"


def main():
    if sys.argv[1:2] and sys.argv[1] in OTHERS:
        runpy.run_module(f"benchmarks.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
        return
    groups = [*dict.fromkeys(work.group for work in works(True)), FOOTPRINT]
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=f"Or name another benchmark: {', '.join(OTHERS)}."
    )
    parser.add_argument("--only", nargs="+", choices=groups, default=groups, help="the groups of rows to run")
    parser.add_argument("--small", action="store_true", help="small sizes, also on a GPU")
    asked = parser.parse_args()

    from cubenb.backends import adapters

    small = asked.small or all(info.kind == "software" for info in adapters())
    errors = table.run(
        [work for work in works(small) if work.group in asked.only], small, FOOTPRINT in asked.only
    )
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
