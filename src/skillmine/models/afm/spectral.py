"""Eigenvectors of an item x item matrix that is too large to form."""

from collections.abc import Callable

from numpy.random import Generator
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from skillmine.core.arrays import Floats


def eigenvector(
    times: Callable[[Floats], Floats], size: int, rng: Generator, rank: int = 1
) -> Floats:
    """Return a symmetric matrix's eigenvector of the `rank`-th largest value, given its product."""
    matrix, start = LinearOperator((size, size), times, dtype=float), rng.standard_normal(size)
    try:
        return eigsh(matrix, rank, which="LA", v0=start, tol=1e-2)[1][:, 0]
    except ArpackError:  # a matrix of zeros, where any vector will do
        return start
