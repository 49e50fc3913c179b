"""Random kernels give the same results and faults in Python, on the simulator and on the device.

For a long run: `python -m tests.fuzz.long_run FIRST_SEED COUNT`.
"""

from hypothesis import event, given, note, settings
from hypothesis import strategies as st

import cubenb as cb
from tests.fuzz.compare import arguments, compare
from tests.fuzz.programs import Author


@settings(max_examples=120)
@given(random=st.randoms(use_true_random=True))
def test_python_simulator_and_device_agree(device, random):
    source = Author(random).module()
    note(source)
    event(compare(source, arguments(random), [cb.client("simulator"), device]))
