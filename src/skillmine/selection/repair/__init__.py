"""Testing a person's Q-matrix against the answers, and proposing repairs."""
