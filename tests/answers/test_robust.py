import numpy as np
import pytest
from numpy.testing import assert_allclose
from trials import fit, reference, trial

from bayeshrink import ShrinkError

TERMS, DATA = "arm * site + age", trial()
KINDS = [
    *((f"HC{i}", None) for i in range(4)),
    ("HAC", {"maxlags": 3}),
    ("hac", {"maxlags": 1, "kernel": "uniform", "use_correction": True}),
    ("cluster", {"groups": DATA.ward}),
    ("cluster", {"groups": DATA.ward, "use_correction": False, "df_correction": False}),
    ("cluster", {"groups": DATA[["ward", "week"]]}),
]


def robust(res, cov_type, cov_kwds=None, use_t=None):
    return res.model.fit(cov_type=cov_type, cov_kwds=cov_kwds, use_t=use_t).solution.inference


def clustered(res, groups):
    return robust(res, "cluster", {"groups": groups}).tests().se


@pytest.mark.parametrize("cov_type, cov_kwds", KINDS)
@pytest.mark.parametrize("weights, use_t", [(None, None), ("w", True)])
def test_errors_and_tests_are_statsmodels(cov_type, cov_kwds, weights, use_t):
    ours = robust(fit(TERMS, DATA, weights=weights), cov_type, cov_kwds, use_t)
    theirs = reference(TERMS, DATA, weights, cov_type=cov_type, cov_kwds=cov_kwds, use_t=use_t)
    assert_allclose(ours.tests().se, theirs.bse)
    assert_allclose(ours.tests().pvalue(), theirs.pvalues)
    joint = theirs.f_test(np.eye(7)[1:3])
    assert_allclose(ours.wald(np.eye(7)[1:3]), [joint.fvalue, joint.df_num, joint.df_denom])


def test_two_way_clusters_with_fixed_effects_keep_their_indefinite_covariance():
    terms, options = "C(ward) + C(week) + age", {"groups": DATA[["ward", "week"]]}
    theirs = reference(terms, DATA, cov_type="cluster", cov_kwds=options).cov_params()
    assert np.linalg.eigvalsh(theirs)[0] < 0
    variances = np.diag(theirs)
    ours = robust(fit(terms, DATA), "cluster", options)
    assert_allclose(ours.tests().se ** 2, np.where(variances > 0, variances, np.nan))
    assert np.isnan(ours.wald(np.eye(len(theirs))[1:15])[0])


def test_too_few_clusters_give_no_joint_test_and_repeats_count_once():
    ours, rows = robust(fit(TERMS, DATA), "cluster", {"groups": DATA.ward % 4}), np.eye(7)
    assert np.isnan(ours.wald(rows[1:])[0])
    assert_allclose(ours.wald(rows[[1, 2, 1]]), ours.wald(rows[[1, 2]]))


def test_groups_reach_the_rows_fitted_however_they_are_given():
    data = DATA.assign(age=DATA.age.mask(DATA.week == 3), name=DATA.ward.map("w{}".format))
    kept, res = data.dropna(), fit(TERMS, data)
    expected = reference(TERMS, kept, cov_type="cluster", cov_kwds={"groups": kept.ward}).bse
    gappy = data.name.where(data.age.notna())
    for groups in (
        "name",
        data.name[::-1],
        gappy,
        data.ward.to_numpy(),
        list(kept.name),
        [kept.ward],
    ):
        assert_allclose(clustered(res, groups), expected)
    repeated = data.set_axis(np.arange(90) // 2)
    assert_allclose(clustered(fit(TERMS, repeated), repeated.name), expected)
    both = data[["ward", "week"]]
    for groups in (
        ["ward", "week"],
        both.to_numpy(),
        [data.ward, data.week.to_numpy()],
        both.to_numpy().tolist(),
    ):
        assert_allclose(clustered(res, groups), clustered(res, both))


def test_groups_for_a_subset():
    chosen = (DATA.week > 1).to_numpy()
    res, kept = fit(TERMS, DATA, subset=chosen), DATA[chosen]
    expected = reference(TERMS, kept, cov_type="cluster", cov_kwds={"groups": kept.ward}).bse
    for groups in "ward", DATA.ward, kept.ward.to_numpy():
        assert_allclose(clustered(res, groups), expected)


def test_units_aliased_columns_and_streams_change_nothing():
    expected = reference(TERMS, DATA, cov_type="HC3").bse
    data = DATA.assign(age=DATA.age * 1e9 + 1e12)
    res = fit(f"{TERMS} + I(2 * age)", lambda: (data[:50], data[50:]))
    assert_allclose(robust(res, "HC3").tests().se[1:6], expected.iloc[1:6])


def test_a_row_with_a_coefficient_of_its_own_is_given_the_pooled_variance():
    data = DATA.assign(alone=np.arange(90) == 0)
    se, rest = robust(fit("alone", data), "HC2").tests().se, data.y.iloc[1:]
    assert_allclose(se, [rest.sem(), np.hypot(rest.sem(), rest.std())])


@pytest.mark.parametrize(
    "cov_type, cov_kwds, message",
    [
        ("HC4", None, "one of .*'HC3'"),
        ("HC1", {"groups": "ward"}, "no keyword 'groups'"),
        ("cluster", None, "needs cov_kwds={'groups'"),
        ("cluster", {"groups": DATA.ward.mask(DATA.week == 0)}, "'ward' is missing in 13"),
        ("cluster", {"groups": "town"}, "'town'"),
        ("cluster", {"groups": np.ones(90)}, "one value"),
        ("cluster", {"groups": np.arange(7)}, "each of the 90 rows"),
        ("cluster", {"groups": DATA[["ward", "week", "arm"]]}, "one or two"),
        ("HAC", {"maxlags": -1}, "maxlags"),
        ("HAC", {"maxlags": 2, "kernel": "gauss"}, "bartlett"),
    ],
)
def test_bad_options_are_named(cov_type, cov_kwds, message):
    with pytest.raises(ShrinkError, match=message):
        robust(fit(TERMS, DATA), cov_type, cov_kwds)
