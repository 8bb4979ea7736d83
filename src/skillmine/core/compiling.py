"""How loops are compiled."""

from contextlib import suppress
from typing import Any

import numba
import numpy as np

from skillmine.core.arrays import Floats

_njit: Any = numba.njit  # numba's type hints lack some of its options


def kernel(function: Any) -> Any:
    """Compile a function that Python calls, cached on disk and free to run beside other threads."""
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Where neither the install nor the home can be written to, each run compiles afresh. The cache
    # holds code, so a shared temporary folder is no place for it.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


# Called only by kernels in the same file, and unable to allocate. Counting references to the
# arrays that it is passed would cost more than its own work.
helper = _njit(
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
)


# Reordering the sum lets it use vector instructions; no caller has NaN. Numba's cache does not
# see edits to a callee in another file, so delete the *.nbi files after changing this.
@_njit(fastmath={"reassoc", "contract"}, _nrt=False)
def dot(first: Floats, second: Floats, size: int) -> np.float32:
    total = np.float32(0)
    for at in range(size):
        total += first[at] * second[at]
    return total


vectorised = _njit(
    error_model="numpy",
    fastmath={"reassoc", "contract", "nsz"},
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
)
