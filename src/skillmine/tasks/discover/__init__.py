"""The `discover` command."""

from skillmine.tasks.discover.run import discover

__all__ = ["discover"]
