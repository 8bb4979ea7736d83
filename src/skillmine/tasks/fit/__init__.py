"""The `fit` command."""

from skillmine.tasks.fit.run import fit

__all__ = ["fit"]
