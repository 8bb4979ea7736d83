"""The `learn` command."""

from skillmine.tasks.learn.run import learn

__all__ = ["learn"]
