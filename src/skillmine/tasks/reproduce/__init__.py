"""The `reproduce` command."""

from skillmine.tasks.reproduce.run import reproduce

__all__ = ["reproduce"]
