"""From a formula and chunks of columns to blocks of numbers. Only this package knows patsy."""
