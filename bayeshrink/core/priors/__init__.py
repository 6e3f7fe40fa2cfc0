"""The canonical form, and the priors that are written in it."""
