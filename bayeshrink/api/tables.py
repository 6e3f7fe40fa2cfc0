"""How packages that make regression tables read the results.

A shrunken estimate gets no stars, since least squares' test is not of the number beside them.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

from .estimates import Estimates
from .foreign import asked_by
from .tests import Tests


class Tables(Estimates, Tests):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """stargazer reads this to choose a translator, and may be imported after the fit.

        It has no other hook, and importing it here to register would take a second.
        """
        if translators := sys.modules.get("stargazer.translators"):
            translators.register_class(type(self), _extract)
        return type(self)

    @property
    def pvalues(self) -> pd.Series:
        """Least squares' two-sided p-values."""
        # maketables takes these from any object that has them, before it looks for a plug-in.
        starless = asked_by("maketables") and not self.solution.is_ols
        return super().pvalues * np.nan if starless else super().pvalues


def _extract(results: Any) -> dict[str, Any]:
    """stargazer gives a NaN p-value three stars, so where there are to be none it is told 1."""
    bounds, tested = results.conf_int(), not np.isnan(results.f_pvalue)
    return {
        "dependent_variable": results.model.endog_names,
        "cov_names": results.params.dropna().index.to_numpy(),
        "cov_values": results.params,
        "cov_std_err": results.bse,
        "p_values": results.pvalues.fillna(1.0).clip(0.0 if results.solution.is_ols else 1.0),
        "conf_int_low_values": bounds[0],
        "conf_int_high_values": bounds[1],
        "nobs": results.nobs,
        "r2": results.rsquared,
        "r2_adj": results.rsquared_adj,
        "resid_std_err": results.scale**0.5,
        "f_statistic": results.fvalue if tested else None,
        "f_p_value": results.f_pvalue if tested else 1.0,
        "degree_freedom": results.df_model,
        "degree_freedom_resid": results.df_resid,
    }
