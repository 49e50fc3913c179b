"""Random kernels give the same results and faults in Python, on the simulator and on the device.

For a long run: `python -m tests.fuzz.long_run FIRST_SEED COUNT`.
"""

from hypothesis import event, given, note, settings
from hypothesis import strategies as st

import cubenb as cb
from cubenb import dtypes
from tests.fuzz import formulas
from tests.fuzz.compare import arguments, compare
from tests.fuzz.programs import Author
from tests.operations.harness import require


@settings(max_examples=120)
@given(random=st.randoms(use_true_random=True))
def test_python_simulator_and_device_agree(device, random):
    source = Author(random).module()
    note(source)
    event(compare(source, arguments(random), [cb.client("simulator"), device]))


@settings(max_examples=12)
@given(random=st.randoms(use_true_random=True))
def test_simulator_and_device_agree_on_formulas(device, random):
    require(device, dtypes.F16, dtypes.F64, dtypes.I64)
    assert formulas.compare(random) == "ran"
