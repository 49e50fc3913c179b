"""Common operations on tensors, written in the same kernel language as yours.

Each takes tensors, views or NumPy arrays, gives a new tensor on the same client, and doesn't wait for it.
"""

from cubenb.ops.copying import transpose
from cubenb.ops.counting import histogram
from cubenb.ops.folding import max, sum
from cubenb.ops.multiplying import matmul
from cubenb.ops.normalising import softmax
from cubenb.ops.scanning import cumsum

__all__ = ["cumsum", "histogram", "matmul", "max", "softmax", "sum", "transpose"]
