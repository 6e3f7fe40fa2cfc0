"""Heavy tails and unequal variances, around the Gaussian engine. Equations: docs/flexible.md.

The engine predicts each row from the others. `estimate` fits a `law` and its `drivers` to those
errors, and `working` turns the rows into Gaussian ones that carry the same information. `fit`
alternates the two, and `component` predicts from the result.
"""
