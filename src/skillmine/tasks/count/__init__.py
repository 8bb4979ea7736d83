"""The `count` command."""

from skillmine.tasks.count.run import count

__all__ = ["count"]
