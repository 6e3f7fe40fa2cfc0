"""Risk for a fit and some future rows, in the user's coefficients and units."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..core.decision.study import Study
from ..core.fit import Fit
from ..core.priors.builtin import positive
from ..errors import DataError, ShrinkError
from ..formula.structure import coefficient_vector
from ..sample.sample import Sample


def study(
    sample: Sample, fit: Fit, new_data: Any, weights: Any, unseen: str, seed: int, sigma: Any = None
) -> Study:
    fit.require_theory("A risk or dominance diagnostic")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ShrinkError(f"seed must be a whole number, not negative; got {seed!r}.")
    sigma = None if sigma is None else positive("sigma", sigma)
    same_rows = new_data is None and weights is None
    future = None if same_rows else sample.future(new_data, weights, unseen)
    return Study(fit, future, sigma, int(seed))


def _theta(fit: Fit, study: Study, name: str, params: Any) -> Array:
    if params is None:
        return study.estimate
    given = coefficient_vector(name, params, list(fit.problem.terms.names), complete=True)
    if np.isnan(given[fit.ls.aliasing.kept]).any():
        raise DataError(f"{name} has a missing value.")
    return study.theta(np.nan_to_num(given))


def _row(study: Study, theta: Array, draws: int | None = None) -> dict[str, float]:
    flat, (gain, se) = study.risk.flat, study.gain(theta, draws)
    return {"risk": flat - gain, "flat_risk": flat, "gain": gain, "se": se}


def risk(fit: Fit, study: Study, params: Any, draws: int | None) -> pd.Series:
    count = None if draws is None else int(positive("draws", draws))
    return pd.Series(_row(study, _theta(fit, study, "params", params), count))


def risk_curve(fit: Fit, study: Study, signals: Any, direction: Any) -> pd.DataFrame:
    theta = study.away_from_center(_theta(fit, study, "direction", direction))
    if not theta.any():
        if direction is not None:
            raise ShrinkError("direction must differ from the center in a shrunk coefficient.")
        theta[-1] = 1.0
    if signals is None:
        noise = study.signal(np.ones(len(theta)))  # The signal that chance alone would give.
        reach = max(4 * noise, 1.25 * study.signal(study.estimate), 1.0)
        signals = reach * np.linspace(0, 1, 21) ** 1.5
    signals = np.asarray(pd.to_numeric(np.ravel(signals), errors="coerce"), dtype=float)
    if not np.isfinite(signals).all():
        raise ShrinkError("signals must be finite numbers.")
    unit = theta / np.linalg.norm(theta)
    rows = [{"signal": size, **_row(study, size * unit)} for size in signals]
    return pd.DataFrame(rows).assign(plugin_risk=study.risk.plug_in)
