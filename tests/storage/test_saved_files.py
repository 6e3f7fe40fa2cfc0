"""save and load."""

import hashlib
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from fits import DATA, NEW, assert_same_results, fields
from numpy.testing import assert_allclose

from bayeshrink import (
    DataError,
    FileFormatError,
    Ridge,
    ShrinkMeans,
    ShrinkOLS,
    ShrinkResults,
    Stein,
    Targeted,
)

FORMULA = "y ~ crop + center(rain) + log(sun + 2)"
load = ShrinkResults.load


def fit(formula=FORMULA, data=DATA, **options):
    return ShrinkOLS.from_formula(formula, data, eval_env=1, **options).fit()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.shrink"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, edit=lambda record: None, sign=True, **replaced):
    """Edit a file as docs/file-format.md specifies it."""
    members = members_of(path) | replaced
    record = json.loads(members["fit.json"])
    edit(record)
    members["fit.json"] = json.dumps(record).encode()
    if sign:
        del members["sha256"]
        signed = b"".join(name.encode() + members[name] for name in sorted(members))
        members["sha256"] = hashlib.sha256(signed).hexdigest()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


OPTIONS = {
    **{name: {"prior": name} for name in ("stein", "adaptive", "ridge", "flat")},
    "scaled stein": {"prior": Stein(1.5, scale=np.arange(1.0, 5))},
    "fixed ridge": {"prior": Ridge(2.0)},
    "targeted": {"prior": Targeted(DATA[:30])},
    "weights": {"weights": "w"},
    "toward": {"toward": "center(rain)", "center": {"crop[T.pea]": 0.3}, "sigma": 0.7},
}


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_a_loaded_fit_summarises_predicts_and_diagnoses(path, options):
    res = fit(data=DATA.assign(y=DATA.y.mask(DATA.index == 3)), **options)
    res.save(path)
    loaded = load(path)
    assert_same_results(loaded, res)
    assert_same_results(loaded.with_prior("adaptive"), res.with_prior("adaptive"))
    assert str(loaded.summary()) == str(res.summary())
    assert loaded.log_score(NEW) == pytest.approx(res.log_score(NEW))
    assert_allclose(loaded.risk(new_data=NEW, draws=200), res.risk(new_data=NEW, draws=200))


@pytest.mark.parametrize(
    "right",
    [
        "C(crop, Helmert) * standardize(sun) + offset(rain / 10)",
        "bs(rain, df=5) + poly(sun, 2) + C(w)",
        "te(cr(rain, df=3), cc(sun, df=3), constraints='center')",
        "rain + I(2 * rain) + I(sun > 0) + np.power(rain, 0.5)",
        "pd.cut(rain, [-np.inf, 4, np.inf]) + crop.map({'rye': 1, 'oat': 2.5, 'pea': 0})",
        "crop.isin({'rye'}) + rain.fillna(0).clip(2, 8) + crop.str[:1].str.contains('p')",
        "center(sown) + sown.dt.day + I(sown > pd.Timestamp('2022-01-12', tz='UTC'))",
        "I((sown - DATA.sown.min()) / pd.Timedelta(hours=1.5)) + bs(rain, 4)[:, 1]",
    ],
)
def test_formulas_come_back(path, right):
    res = fit(f"y ~ {right}")
    res.save(str(path))
    load(path).save(path)
    assert_same_results(load(path), res)


def test_arrays_and_means(path):
    x = DATA[["rain", "sun", "w"]].to_numpy()
    res = ShrinkOLS(DATA.y, x).fit()
    res.save(path)
    assert_same_results(load(path), res, new=x[:4])

    means = ShrinkMeans(pd.Series([1.0, -2, 0.5, 3], [*"abcd"]), [1, 2, 3, 4], center=1).fit()
    means.save(path)
    assert_same_results(load(path), means, new=np.eye(4) + 1)
    assert load(path).dominance().verdict == means.dominance().verdict


def test_a_file_holds_no_rows(path):
    sizes = []
    for n in (40, 4000):
        fit(data=fields(n)).save(path)
        sizes.append(sum(map(len, members_of(path).values())))
    assert sizes[1] < sizes[0] + 50
    with pytest.raises(DataError, match="training rows"):
        load(path).loo()


def test_the_callers_functions_are_handed_to_load(path):
    def soften(x):
        return np.sqrt(x + 1)

    res = fit("y ~ crop + soften(rain) + sun")
    res.save(path)
    assert_same_results(load(path, functions={"soften": soften}), res)
    with pytest.raises(FileFormatError, match="functions=.*'soften'"):  # noqa: RUF043
        load(path)


def test_the_callers_prior_is_handed_to_load(path):
    class Mine(Stein):
        pass

    res = fit(prior=Mine(1.0))
    res.save(path)
    assert_same_results(load(path, prior=Mine(1.0)), res)
    for prior, message in ((None, "your own prior, Mine"), (Mine(2.0), "does not give back")):
        with pytest.raises(FileFormatError, match=message):
            load(path, prior=prior)


def test_what_a_file_cannot_run_is_refused_when_saving(path):
    class Same:
        def memorize_chunk(self, x): ...
        def memorize_finish(self): ...
        def transform(self, x):
            return x

    same = patsy.stateful_transform(Same)  # noqa: F841
    for term in ("rain.apply(np.sqrt)", "same(rain)"):
        with pytest.raises(FileFormatError, match="cannot be saved"):
            fit(f"y ~ {term}").save(path)
    assert not list(path.parent.iterdir())


# Bad files


def test_truncated_and_corrupted_files(path):
    res = fit()
    res.save(path)
    whole = path.read_bytes()
    for stop in range(0, len(whole), 97):
        path.write_bytes(whole[:stop])
        with pytest.raises(FileFormatError, match="truncated"):
            load(path)
        path.write_bytes(whole[:stop] + bytes([whole[stop] ^ 0xFF]) + whole[stop + 1 :])
        try:
            loaded = load(path)
        except FileFormatError:
            continue
        assert_same_results(loaded, res)  # The byte was one that zip does not use.


def test_foreign_files(path):
    np.savez(arrays := io.BytesIO(), x=[1])
    for content in (b"y,x\n1,2\n", pickle.dumps(fit()), arrays.getvalue()):
        path.write_bytes(content)
        with pytest.raises(FileFormatError, match="not a bayeshrink file"):
            load(path)


def test_a_newer_file(path):
    fit().save(path)
    rewrite(path, lambda record: record.update(version=3), sign=False)
    with pytest.raises(FileFormatError, match=r"version 3.*Upgrade"):
        load(path)


def test_an_edited_file(path):
    fit().save(path)
    rewrite(path)
    assert_same_results(load(path), fit())
    rewrite(path, lambda record: record["design"]["factors"][0]["levels"].reverse(), sign=False)
    with pytest.raises(FileFormatError, match="altered"):
        load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"source": "print(c0)"},
        {"source": "c0.to_csv(v0)"},
        {"source": "c0.__class__"},
        {"source": "(lambda: c0)()"},
        {"source": "[c0 for c0 in c0]"},
        {"values": [{"spelling": "f", "value": {"function": ["builtins.print"]}}]},
        {"values": [{"spelling": "f", "value": {"function": ["numpy.load"]}}]},
    ],
)
def test_code_outside_the_allow_list_is_refused_even_if_signed(path, change):
    fit().save(path)
    rewrite(path, lambda record: record["design"]["factors"][-1].update(change))
    with pytest.raises(FileFormatError):
        load(path)


def test_a_pickled_array_is_refused(path):
    fit().save(path)
    np.save(pickled := io.BytesIO(), np.array([None]), allow_pickle=True)
    rewrite(path, **{"array0.npy": pickled.getvalue()})
    with pytest.raises(FileFormatError, match="pickle"):
        load(path)


def test_a_failed_save_leaves_the_older_file(path, monkeypatch):
    fit().save(path)
    before = path.read_bytes()

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*fit\.shrink"):
        fit(prior="flat").save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_folder_or_file(path):
    with pytest.raises(FileNotFoundError, match="absent"):
        fit().save(path / "absent")
    with pytest.raises(FileNotFoundError):
        load(path)


def test_the_version_1_file():
    """It was saved from fit(weights="w"). It stands for users' files, so never write it again."""
    res = load(Path(__file__).with_name("version1.shrink"))
    assert res.model.formula == FORMULA
    assert res.shrinkage == pytest.approx(0.3025242448, 1e-8)
    assert_allclose(
        res.params, [0.2140132103, 0.3815483423, 0.3896515888, 0.0085718003, 0.1649548922], 1e-7
    )
    assert_allclose(
        res.get_prediction(NEW[:2]).conf_int(obs=True),
        [[-1.026261565, 2.501805971], [-1.310709057, 1.708398755]],
        1e-7,
    )

    want = smf.wls(FORMULA.replace("log", "np.log"), DATA, weights=DATA.w).fit()
    mean = np.average(DATA.y, weights=DATA.w)
    assert_allclose(res.ols.bse, want.bse)
    assert_allclose(res.predict(NEW), mean + (1 - res.shrinkage) * (want.predict(NEW) - mean))


@pytest.mark.parametrize("prior, edf", [("adaptive", 4.39684728), ("ridge", 3.60384367)])
def test_version_1_priors_keep_their_definitions(prior, edf):
    """A file names its prior, so redefining one would stop users' files from opening."""
    res = load(Path(__file__).with_name("version1.shrink"))
    assert res.with_prior(prior).edf == pytest.approx(edf, 1e-7)
