"""A real cluster of two worker processes on this machine."""

import os

import dask.dataframe as dd
import pytest
from distributed import Client, LocalCluster
from samples import assert_close, assert_same_fit, houses

from bayeshrink import DataError, ShrinkOLS
from bayeshrink.data.dask_frames import require_fixed_order

FORMULA = "price ~ C(town, Sum) * center(area) + bs(age, df=5) + halve(w)"
DATA = houses(600).sort_values("town", ascending=False, ignore_index=True)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=str(tmp_path_factory.mktemp("cluster")),
    )
    with cluster, Client(cluster) as client:
        yield client


def fit(data):
    def halve(x):
        return x / 2

    return ShrinkOLS.from_formula(FORMULA, data, weights="w").fit()


def test_fit_and_lazy_prediction(client):
    frame = dd.from_pandas(DATA, npartitions=10).persist()
    res, want = fit(frame), fit(DATA)
    assert_same_fit(res, want)
    table = res.get_prediction(frame).summary_frame()
    assert isinstance(table, dd.DataFrame)
    assert_close(table.compute(), want.get_prediction(DATA).summary_frame())
    assert res.dominance(frame).max_gain == pytest.approx(want.dominance(DATA).max_gain)


def test_a_shuffle_between_workers_has_no_fixed_order(client):
    frame = dd.from_pandas(DATA, npartitions=4)
    for shuffled in (frame.merge(frame[["age"]], on="age"), frame.shuffle("town")):
        with pytest.raises(DataError, match="persist"):
            require_fixed_order(shuffled)


def test_a_fit_survives_the_loss_of_a_worker(client, tmp_path):
    marker, this_process, data = tmp_path / "lost", os.getpid(), DATA

    def read(start):
        if start == 300 and os.getpid() != this_process and not marker.exists():
            marker.touch()
            os._exit(1)
        return data.iloc[start : start + 60]

    res = fit(dd.from_map(read, range(0, 600, 60), meta=DATA.iloc[:0]))
    assert marker.exists()
    assert_same_fit(res, fit(DATA))
