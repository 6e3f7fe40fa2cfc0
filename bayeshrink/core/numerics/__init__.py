"""Numerical tools that know nothing of regression."""
