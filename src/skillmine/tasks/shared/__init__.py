"""Tables and text that `discover`, `count`, `check` and `fit` have in common."""
