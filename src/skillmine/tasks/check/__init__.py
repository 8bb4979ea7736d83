"""The `check` command."""

from skillmine.tasks.check.run import check

__all__ = ["check"]
