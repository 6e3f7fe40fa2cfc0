"""Least squares, and the linear algebra on which everything else rests."""
