# %% [markdown]
# # Large data
#
# A fit keeps only a small triangular factor of the design matrix, built a block of rows at a time.
# So the rows can come from a polars frame, a stream of chunks or a Dask frame, and each gives the
# same answer. The sizes here are modest, so that the page is quick to rebuild.
#
# We simulate 200,000 sales, with a text factor.

# %%
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

from bayeshrink import ShrinkOLS, ShrinkResults

rng, n = np.random.default_rng(0), 200_000
sales = pd.DataFrame(
    {
        "price": rng.uniform(5, 20, n).round(2),
        "display": rng.integers(0, 2, n),
        "store": rng.choice([f"store {i}" for i in range(20)], n),
    }
)
noise = rng.normal(0, 0.5, n)
sales["units"] = np.exp(6 - 1.2 * np.log(sales.price) + 0.3 * sales.display + noise).round(2)

formula = "log(units) ~ log(price) + display + store"
res = ShrinkOLS.from_formula(formula, sales).fit()
print(res.params[["log(price)", "display"]].round(3).to_string())
print(f"Shrinkage: {res.shrinkage:.3%}")

# %% [markdown]
# When rows outnumber columns this far, shrinkage changes next to nothing: the strong effects tell
# the prior to leave everything alone. It can still matter for a group of weak terms. The stores
# truly do not differ, and once the strong terms are set aside with `toward`, most of their
# apparent effect is removed. Even so the gain is a few nats in all, spread over 200,000 rows.

# %%
pooled = ShrinkOLS.from_formula(formula, sales, toward="log(price) + display").fit()
print(f"Shrinkage of the store effects: {pooled.shrinkage:.0%}")
print(pooled.dominance().table().round(2))

# %% [markdown]
# ## polars and pyarrow
#
# Pass the frame as it is.


# %%
def agrees(other):
    return np.allclose(other.params, res.params, rtol=0, atol=1e-9)


print(agrees(ShrinkOLS.from_formula(formula, pl.from_pandas(sales)).fit()))

# %% [markdown]
# ## A file larger than memory
#
# Pass a function that returns an iterator of frames. It is called more than once (to learn the
# levels, and then to fit), and must give the same rows each time.

# %%
folder = tempfile.TemporaryDirectory()
path = Path(folder.name) / "sales.csv"
sales.to_csv(path, index=False)

streamed = ShrinkOLS.from_formula(formula, lambda: pd.read_csv(path, chunksize=50_000)).fit()
print(agrees(streamed))

# %% [markdown]
# ## Dask
#
# Each partition is reduced where it lives, on any scheduler, and only the small factors travel.
# Predictions for a Dask frame are lazy too. This needs the `dask` extra.

# %%
lazy = dd.read_csv(path, blocksize="1MB")
partitioned = ShrinkOLS.from_formula(formula, lazy).fit()
print(agrees(partitioned))

intervals = partitioned.get_prediction(lazy).summary_frame()
print(intervals.head(3).round(3))

# %% [markdown]
# ## Keep the fit, not the rows
#
# Trying another prior needs no pass over the data. A saved fit holds no training rows and no
# pickle, yet it can summarise, predict and diagnose.

# %%
saved = Path(folder.name) / "sales.fit"
streamed.with_prior("adaptive").save(saved)
print(f"Data: {path.stat().st_size / 1e3:,.0f} kB. Fit: {saved.stat().st_size / 1e3:,.0f} kB.")

offer = pd.DataFrame({"price": [9.99], "display": [1], "store": ["store 7"]})
print(ShrinkResults.load(saved).get_prediction(offer).original_scale().round(1))
folder.cleanup()
