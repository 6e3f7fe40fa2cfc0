"""Teach stargazer, which dispatches by class, to read a fit."""

import sys
from typing import Any


def register_if_imported(results_class: type) -> None:
    """Importing stargazer takes a second, so this waits until the user has done it."""
    if translators := sys.modules.get("stargazer.translators"):
        translators.register_class(results_class, _extract)


def _extract(results: Any) -> dict[str, Any]:
    bounds = results.conf_int()
    return {
        "dependent_variable": results.model.endog_names,
        "cov_names": results.params.index.to_numpy(),
        "cov_values": results.params,
        "cov_std_err": results.bse,
        "p_values": results.pvalues,
        "conf_int_low_values": bounds[0],
        "conf_int_high_values": bounds[1],
        "nobs": results.nobs,
        "r2": results.rsquared,
        "r2_adj": results.rsquared_adj,
        "resid_std_err": results.scale**0.5,
        "f_statistic": results.fvalue,
        "f_p_value": results.f_pvalue,
        "degree_freedom": results.df_model,
        "degree_freedom_resid": results.df_resid,
    }
