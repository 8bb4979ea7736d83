"""Scoring students under the weights that one of the papers' methods found."""
