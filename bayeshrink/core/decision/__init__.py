"""Risk, and whether a prior dominates least squares."""
