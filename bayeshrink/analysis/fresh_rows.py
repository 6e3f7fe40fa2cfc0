"""Whether a method is safe for fresh rows from the training rows' population, each scored alone.

This averages over training and future designs, as the paper's Theorem 4.1 does. It is a far
weaker demand than dominance for one fixed frame.
"""

from ..core.decision.rules import Verdict, is_plain_stein, loses_without_bound
from ..core.fit import Fit
from ..core.priors.builtin import Adaptive


def fresh_rows(fit: Fit) -> Verdict:
    """The evidence is "paper", "derived", "numerical" or "none"."""
    if fit.why_flat:
        return Verdict("equal", "derived")
    posterior = fit.rotated.theta
    if posterior.flat == fit.canonical.p0 and is_plain_stein(posterior.mixture):
        # The theorem needs a known noise level and elliptical columns, which a factor's are not.
        if fit.problem.sigma is None or fit.problem.terms.groups:
            return Verdict("dominates", "numerical")
        return Verdict("dominates", "derived" if fit.canonical.p0 else "paper")
    if type(fit.prior) is Adaptive:
        return Verdict("dominates", "numerical")
    if loses_without_bound(posterior.mixture, fit.ols_df):
        return Verdict("not dominant", "derived")
    return Verdict("undetermined", "none")
