"""The rows of the table: each kind of work, its size, and its targets as ratios to the peers' speed."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks import problems

EDIT_PEERS = "cupy", "triton", "numba"
MEAN_LEAVES_OUT = "rough_n_body"
"""The second n-body row, which would count that kernel twice."""
PLAIN = "plain"


class Work(NamedTuple):
    title: str
    function: str
    """Its name in each tool's module."""
    problem: Callable[..., problems.Problem]
    size: tuple[int, ...]
    unit: str
    targets: dict[str, float | None]
    """By peer. None is for a peer that is only there to be seen."""
    group: str
    calls: int = 1
    """How many runs go between two readings of the clock."""
    samples: int = 5

    @property
    def launches(self):
        """What a run's time is divided by."""
        return problems.LAUNCHES if self.problem is problems.launch else 1


def _bytes(power):
    return f"{2 ** (power % 10)} {['B', 'KiB', 'MiB', 'GiB'][power // 10]}"


def works(small):
    """`small` is for software drivers."""
    n, side, square = (2**20, 1024, 256) if small else (2**27, 8192, 4096)
    ragged = square - 95, square - 3, square + 15
    edit = dict.fromkeys(EDIT_PEERS, 2.0)
    launch = {"triton": 2.0, "numba": 3.0, "cupy": None}
    rows = []
    for title, function, problem, size in (
        ("edit axpy", "edit_axpy", problems.edit_axpy, (4096,)),
        ("edit tiled matmul", "edit_matmul", problems.matmul, (64, 64, 64)),
    ):
        rows.append(Work(title, function, problem, size, "ms", edit, "edit", samples=15))
    for title, function, targets in (
        ("launch [c, d]", "launch", launch),
        ("launch over(n)", "launch_over", launch),
        ("replay", "replay", {"cupy": 1.0}),
    ):
        rows.append(Work(title, function, problems.launch, (256,), "us", targets, "launch", samples=15))
    trip = {"numba": 1.0, "cupy": None}
    rows.append(
        Work("launch and read 1 KiB", "round_trip", problems.edit_axpy, (256,), "us", trip, "launch", 200)
    )
    for function, ratio in ("upload", 2.5), ("read", 3.0):
        for power in (10, 20, 24) if small else (10, 16, 20, 23, 26, 28, 30):
            targets = {"cupy": ratio if power >= 26 else None, "numba": 1.0}
            unit, calls = "us" if power < 20 else "GB/s", max(min(2**24 >> power, 50), 1)
            title, size = f"{function} {_bytes(power)}", (2**power,)
            rows.append(Work(title, function, problems.transfer, size, unit, targets, "transfer", calls, 3))

    def plain(title, problem, size, unit, calls=50):
        function = "plain_" + title.replace(" ", "_").replace("-", "_").lower()
        rows.append(
            Work(
                f"plain {title}", function, problem, size, unit, {"numba": 0.9}, PLAIN, 1 if small else calls
            )
        )

    plain("axpy", problems.axpy, (n,), "GB/s")
    plain("stencil", problems.stencil, (side,), "GB/s")
    plain("tiled matmul", problems.matmul, (square,) * 3, "TFLOP/s", 3)
    plain("reduction", problems.cube_sums, (n,), "GB/s")
    plain("Mandelbrot", problems.mandelbrot, (square,), "Gpixel/s")
    plain("histogram", problems.counts, (n,), "GB/s")
    plain("n-body", problems.bodies, (2**11 if small else 2**17,), "Gpair/s", 2)
    rows.append(rows[-1]._replace(title="plain n-body with rsqrt", function="rough_n_body"))

    def op(title, function, problem, size, ratio, unit="GB/s", calls=200):
        rows.append(
            Work(title, function, problem, size, unit, {"torch": ratio}, "ops", 2 if small else calls)
        )

    op("vectorised axpy", "vector_axpy", problems.axpy, (n,), 0.95)
    op("ops.sum", "total", problems.total, (n,), 0.95)
    op("ops.max", "largest", problems.largest, (n,), 0.95)
    op("ops.cumsum", "cumsum", problems.cumsum, (n,), 1.0)
    for length in (1024, 4096, 50257):
        op(f"ops.softmax, rows of {length}", "softmax", problems.softmax, (n // length, length), 1.0)
    op("ops.transpose", "transpose", problems.transpose, (side, n // side), 1.0)
    op("ops.histogram", "histogram", problems.histogram, (n,), 2.0)
    op(f"ops.matmul {square}", "matmul", problems.matmul, (square,) * 3, 0.85, "TFLOP/s", 20)
    op("ops.matmul {}x{}x{}".format(*ragged), "matmul", problems.matmul, ragged, 0.7, "TFLOP/s", 20)
    other = {"torch": None}
    for title, function, problem, size in (
        ("ops.sum of 1,000", "total", problems.total, (1000,)),
        ("ops.sum, odd length", "total", problems.total, (n // 2 - 1,)),
        ("ops.sum of columns", "column_sums", problems.column_sums, (side, side)),
        ("ops.cumsum of 100,000", "cumsum", problems.cumsum, (10**5,)),
        ("ops.cumsum of rows", "row_cumsums", problems.row_cumsums, (side, side)),
        ("ops.softmax, rows of 50", "softmax", problems.softmax, (n // 128, 50)),
        (f"ops.matmul {square // 8}", "matmul", problems.matmul, (square // 8,) * 3),
        (f"ops.matmul {square // 2}", "matmul", problems.matmul, (square // 2,) * 3),
        ("ops.matmul by a vector", "matmul", problems.matmul, (side, side, 1)),
    ):
        rows.append(Work(title, function, problem, size, "us", other, "shapes", 2 if small else 100, 3))
    return rows
