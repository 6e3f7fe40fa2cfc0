"""Teach stargazer, which dispatches by class, to read a fit."""

import sys
from typing import Any

import numpy as np


def register_if_imported(results_class: type) -> None:
    """Importing stargazer takes a second, so this waits until the user has done it."""
    if translators := sys.modules.get("stargazer.translators"):
        translators.register_class(results_class, _extract)


def _extract(results: Any) -> dict[str, Any]:
    """stargazer gives a NaN p-value three stars, so where there is no test it is told 1."""
    bounds, tested = results.conf_int(), not np.isnan(results.f_pvalue)
    return {
        "dependent_variable": results.model.endog_names,
        "cov_names": results.params.dropna().index.to_numpy(),
        "cov_values": results.params,
        "cov_std_err": results.bse,
        "p_values": results.pvalues.fillna(1.0),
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
