"""Several saved models that predict together."""
