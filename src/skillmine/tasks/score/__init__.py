"""The `score` command."""

from skillmine.tasks.score.run import score

__all__ = ["score"]
