"""How loops are compiled."""

from contextlib import suppress
from functools import partial
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from skillmine.core.arrays import Floats

_njit: Any = numba.njit  # numba's type hints lack some of its options
_jitable: Any = register_jitable  # unlike njit, it does not compile again for a constant argument


def kernel(function: Any, *, allocates: bool = True) -> Any:
    """Compile a function that Python calls, cached on disk and free to run beside other threads."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    compiled = _njit(**options)(function)
    # Where neither the install nor the home can be written to, each run compiles afresh. The cache
    # holds code, so a shared temporary folder is no place for it.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


# Its caller supplies every array. With no references to count, it compiles in half the time.
lean_kernel = partial(kernel, allocates=False)

# Called only by kernels in the same file, since numba's cache does not see edits in another.
_HELPER = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
helper = _jitable(**_HELPER, forceinline=True)
# Reordering sums lets a loop use vector instructions; no caller has NaN.
vectorised = _jitable(**_HELPER, fastmath={"reassoc", "contract", "nsz"})


@vectorised
def dot(first: Floats, second: Floats, size: int) -> np.float32:
    """Delete the *.nbi files after changing this, since kernels in other files call it."""
    total = np.float32(0)
    for at in range(size):
        total += first[at] * second[at]
    return total
