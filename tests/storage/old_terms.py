"""The formulas of the files in version1_terms/, which the release with format version 1 saved.

Each was fitted to DATA with prior="flat", and predictions.json holds what it predicted for NEW.
They stand for users' files, so never write them again.
"""

import dateutil.tz
import numpy as np
import pandas as pd
from fits import fields


def rows(n, start):
    frame, i = fields(n, start), np.arange(start, start + n)
    return frame.assign(
        code=np.resize([11, 12, 21], n),
        level=np.resize(np.float32([5.6, 5.7, 5.8, 5.7, 5.9]), n),
        gauge=frame.rain.mask(i % 5 == 2),
        ward=pd.Categorical(np.resize(["0", "1", "1", "2"], n)),
        size=pd.Categorical(np.resize(["s", "m", "l", "m", "s", "s", "l"], n), [*"sml"], True),
        cut=(frame.sown + pd.to_timedelta(7 * i, "h")).dt.as_unit("ns").dt.tz_convert(OSLO),
    )


def soften(x):
    return np.where(np.isnan(x), 0, np.sqrt(x))


OSLO = dateutil.tz.gettz("Europe/Oslo")
DATA, NEW = rows(60, 0), rows(10, 1)
FORMULAS = {
    "dtypes": "y ~ code.astype(str).str.len():rain + I(level >= 5.7) + I(size > 's')"
    " + ward.map({'0': 1, '1': 5, '2': 2}) + I((ward == 1) | (sun > 0))",
    "gaps": "y ~ np.where(w > 2, gauge, 0) + soften(gauge)",
    "filled": "y ~ I((gauge > 5) * 2 + gauge.isna()) + gauge.fillna(1)",
    "transforms": "log(y + 3) ~ scale(rain, 1, 2) + poly(scale(sun, 0), 2) + poly(w, 2, raw=TRUE)"
    " + te(cr(rain, df=3, constraints='center'), cc(sun, df=3), constraints='center')",
    "times": "y ~ I(sown.astype('int64') / 1e12) + I(sown > pd.Timestamp('2022-01-12', tz='UTC'))",
    "zone": "y ~ cut.dt.hour",
}
