"""The `plan` command."""

from skillmine.tasks.plan.run import plan

__all__ = ["plan"]
