"""A design with its rows: those that were fitted, their totals, and new ones."""
