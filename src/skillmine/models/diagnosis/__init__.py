"""Diagnosis models with Q fixed, fitted by EM over a list of mastery profiles."""
