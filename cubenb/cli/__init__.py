"""The `cubenb` command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from cubenb import __version__


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="cubenb", description="GPU kernels in a notebook, on any GPU or none."
    )
    parser.add_argument("--version", action="version", version=f"cubenb {__version__}")
    commands = parser.add_subparsers(dest="command")

    lab = commands.add_parser(
        "lab",
        allow_abbrev=False,
        help="open the course in JupyterLab",
        description="Copy the lessons to a folder, keeping any that are there, and open the first.",
        epilog="Other options, such as --no-browser and --port 9000, go to JupyterLab.",
    )
    lab.add_argument("--dir", type=Path, help="the folder: cubenb-lessons, or this one if it has the lessons")
    lab.add_argument("--copy-only", action="store_true", help="copy the lessons, and start nothing")

    doctor = commands.add_parser(
        "doctor",
        help="test the devices, and say how to get a driver",
        description="List each device with its limits and its driver's faults, and run a self-test on it.",
    )
    doctor.add_argument(
        "--system", choices=["linux", "macos", "windows", "colab"], help="show how to get a driver there"
    )

    options, others = parser.parse_known_args(argv)
    if options.command == "lab":
        from cubenb.cli.lab import open_course

        if others and not others[0].startswith("-"):
            lab.error(f"to choose the folder, write --dir {others[0]}")
        return open_course(options.dir, None if options.copy_only else others)
    if others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if options.command == "doctor":
        from cubenb.cli.doctor import examine

        return examine(options.system)
    parser.print_help()
    return 0
