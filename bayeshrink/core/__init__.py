"""The mathematics, on numpy and scipy alone. Equation numbers are those of docs/method.md.

linear/ gives least squares, priors/ the canonical form and the priors, and posterior/ what
follows from them. `fit` joins the three. `leave_one_out` and decision/ judge a fit.
"""
