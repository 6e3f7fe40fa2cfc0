"""Data made without a random generator, so that they are the same under every numpy."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose


def fields(n=40, start=0):
    i = np.arange(start, start + n)
    frame = pd.DataFrame(
        {
            "rain": 5 + 4 * np.sin(i**2),
            "sun": np.cos(1.7 * i),
            "crop": np.resize(["rye", "oat", "pea"], n),
            "w": 1.0 + i % 4,
            "sown": pd.to_datetime(19000 + i, unit="D", utc=True),
        }
    )
    return frame.assign(y=0.1 * frame.rain + 0.3 * (frame.crop == "pea") + np.sin(i**3))


DATA, NEW = fields(), fields(6, start=1)


def assert_same_results(got, want, new=NEW):
    pd.testing.assert_series_equal(got.params, want.params, rtol=1e-12)
    tables = [res.get_prediction(new).summary_frame() for res in (got, want)]
    assert_allclose(*tables, rtol=1e-10)
