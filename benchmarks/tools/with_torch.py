"""PyTorch. Its matrix product is cuBLAS's, in true f32."""

import torch

from benchmarks.problems import BINS
from benchmarks.tools import Trial

torch.set_float32_matmul_precision("highest")
sync = torch.cuda.synchronize


def describe():
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}"


def put(array):
    return torch.from_numpy(array).cuda()


def _operation(function):
    def trial(*arrays):
        tensors = [put(array) for array in arrays]
        return Trial(lambda: function(*tensors), lambda result: result.cpu().numpy())

    return trial


vector_axpy = _operation(lambda x, y: y.add_(x, alpha=2.0))
total, largest, matmul = map(_operation, (torch.sum, torch.max, torch.matmul))
cumsum = _operation(lambda x: x.cumsum(0))
softmax = _operation(lambda x: x.softmax(-1))
transpose = _operation(lambda x: x.T.contiguous())
histogram = _operation(lambda x: torch.histc(x, BINS, 0, 1))
column_sums, row_cumsums = _operation(lambda x: x.sum(0)), _operation(lambda x: x.cumsum(1))
