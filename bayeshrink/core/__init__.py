"""The mathematics, on numpy and scipy alone. docs/method.md derives it.

triangle -> least_squares -> canonical -> priors -> evidence -> posterior -> predictive, and from
the posterior to joint, leave_one_out, risk and dominance.
"""
