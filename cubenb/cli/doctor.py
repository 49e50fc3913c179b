"""`cubenb doctor`: what was found, whether it works, and how to get a driver."""

from __future__ import annotations

import os
import platform
import sys
import textwrap
from importlib import metadata

from cubenb import __version__, backends
from cubenb.cli import selftest
from cubenb.errors import CubeError
from cubenb.notebook.views.device import DeviceView
from cubenb.runtime.clients import client

ADVICE = {
    "linux": """\
On Linux, cubenb needs a Vulkan driver and the Vulkan loader.
  AMD, Intel, or no GPU:  sudo apt install mesa-vulkan-drivers libvulkan1      (Debian, Ubuntu)
                          sudo dnf install mesa-vulkan-drivers vulkan-loader   (Fedora)
  NVIDIA:                 the loader, and NVIDIA's full driver: a compute-only one has no Vulkan.
                          Give a container NVIDIA_DRIVER_CAPABILITIES=all.
  No GPU, and no root:    conda install -c conda-forge mesa-lavapipe libvulkan-loader
                          Then run cubenb from that environment.""",
    "macos": """\
On macOS, cubenb uses Metal, which comes with the system.
  Update macOS, and run outside any virtual machine or container, since those seldom see the GPU.""",
    "windows": """\
On Windows, cubenb uses Vulkan or Direct3D 12, which come with the graphics driver.
  Install the latest from NVIDIA, AMD or Intel, or through Windows Update. Inside WSL, do as on Linux.""",
    "colab": """\
On Colab, run this in a cell, and then choose Runtime > Restart session:
  !apt-get update -qq && apt-get install -qq mesa-vulkan-drivers libvulkan1
That gives a software driver. A GPU runtime also needs the Vulkan part of NVIDIA's driver:
  !apt-get install -qq libnvidia-gl-NNN      (NNN starts the driver version that !nvidia-smi shows)""",
}
SETTINGS = ("CUBENB_DEVICE", "VK_DRIVER_FILES", "VK_ICD_FILENAMES")
"""Variables that can hide a device."""


def examine(system: str | None) -> int:
    """Print the report. The status is 1 if a device fails: having only the simulator is no failure."""
    libraries = ", ".join(f"{name} {_version(name)}" for name in ("wgpu", "numpy", "jupyterlab"))
    print(f"cubenb {__version__}, Python {platform.python_version()}, {platform.platform()}\n{libraries}")
    for name in SETTINGS:
        if name in os.environ:
            print(f"{name}={os.environ[name]}")

    adapters = backends.adapters()
    print("\nAdapters, best first:" if adapters else "\nNo GPU driver was found.")
    for info in adapters:
        print(f"  {info.name}: {info.kind}, {info.api}, {info.driver}")
    names = [*dict.fromkeys(info.name for info in adapters), "simulator"]
    failed = [name for name in names if not _examine_device(name)]
    healthy = not failed

    try:
        print(f"\nKernels will run on: {client().info.name}")
    except CubeError as error:
        print(f"\nThe default device can't be opened: {error}")
        healthy = False
    has_gpu = any(info.kind != "software" for info in adapters)
    if not has_gpu:
        print(
            "That is enough for the course." if adapters else "That is enough for all of the course but WGSL."
        )
    if system or not has_gpu or not healthy:
        print(f"\n{ADVICE[system or _this_system()]}")
    return 0 if healthy else 1


def _examine_device(name: str) -> bool:
    print(f"\n{name}", flush=True)  # If a driver takes the process down, this says which.
    try:
        device = client(name)
        _say(DeviceView.of(device).text().partition("\n")[2])
        for fault in selftest.driver_faults(device):
            _say(f"Driver fault: {fault}")
    except CubeError as error:
        _say(f"FAILED to start: {error}")
        return False
    outcomes = selftest.run(device)
    for title, trouble in outcomes.items():
        _say(f"Self-test, {title}: {f'FAILED: {trouble}' if trouble else 'ok'}")
    return not any(outcomes.values())


def _say(text: str) -> None:
    print(textwrap.indent(text, "  "), flush=True)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _this_system() -> str:
    if "COLAB_RELEASE_TAG" in os.environ:
        return "colab"
    return {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")
