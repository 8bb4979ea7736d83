"""The `review` command."""

from skillmine.tasks.review.run import review

__all__ = ["review"]
