"""Pooled terms and curves, with their variances integrated out.

docs/pooling.md derives the method, and the numbers in parentheses here are its equations.

    sampling, curves -> columns -> totals              what is learned from the rows
    scales -> system -> search -> proposal -> nodes    the posterior of the log variances, r
    component -> held_out, inference, tables           what can be asked of the result

`fit` puts them together.
"""
