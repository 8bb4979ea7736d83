"""Choosing among explanations: the race over models and counts, repair and the verdict."""
