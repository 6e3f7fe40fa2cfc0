"""Pooled terms, curves and the variance formula, from their spelling to a Block's numbers."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import patsy
import pytest
from gardens import garden
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from bayeshrink import FormulaError, ShrinkError
from bayeshrink.core.structure import CurveTerm, PooledTerm
from bayeshrink.formula.build import formula_design
from bayeshrink.formula.new_rows import new_source
from bayeshrink.formula.richer import Richer

DATA = garden().assign(site=lambda d: np.where(d.g == "a", "north", d.h))


def design_of(right, data=DATA, variance=None, **names):
    return formula_design(f"y ~ {right}", data, names, None, None, "drop", variance)[0]


def block_of(design, data=DATA):
    (chunk,) = new_source(design, data, None).chunks(10**4)
    return design.encode(chunk, labelled=False)


@pytest.mark.parametrize(
    "term, name, effects, correlated",
    [
        ("(1|g)", "(1|g)", "1", True),
        ("( x | g )", "(x|g)", "x", True),
        ("(1 + x|g) + (x|g)", "(x|g)", "x", True),
        ("(x - 1|g)", "(0 + x|g)", "0 + x", True),
        ("(x + z||g)", "(x + z||g)", "x + z", False),
        ("(0 + h|g)", "(0 + h|g)", "0 + h", True),
        ("(h * center(x)|g)", "(h + center(x) + h:center(x)|g)", "h * center(x)", True),
    ],
)
def test_the_left_of_a_bar_is_coded_as_a_formula(term, name, effects, correlated):
    design, want = design_of(f"u + {term}"), patsy.dmatrix(effects, DATA, return_type="dataframe")
    assert design.names == ["Intercept", "u"]
    assert design.richer.pooled == [PooledTerm(name, "g", list(want), 3, correlated)]
    ((codes, z),) = block_of(design).pooled
    assert_allclose(z, want)
    assert_array_equal(design.richer.labels("g", design.factors)[codes], DATA.g)


@pytest.mark.parametrize(
    "group, want",
    [("k", DATA.k), ("b", DATA.b), ("floor(x)", np.floor(DATA.x)), ("factor(k)", DATA.k)],
)
def test_any_factor_groups(group, want):
    design = design_of(f"k + (1|{group})")
    assert design.names == ["Intercept", "k"]
    labels = design.richer.labels(group, design.factors)
    assert_array_equal(labels[block_of(design).pooled[0].codes], want)


@pytest.mark.parametrize("stream", [False, True])
def test_nested_levels_are_the_combinations_in_complete_rows(stream):
    data = DATA.assign(x=DATA.x.mask((DATA.g == "c") & (DATA.h == DATA.h[0])))
    parts = [data[start : start + 7] for start in range(0, len(data), 7)]
    design = pickle.loads(
        pickle.dumps(design_of("x + (1|g/site)", (lambda: parts) if stream else data))
    )
    assert [term.name for term in design.richer.pooled] == ["(1|g)", "(1|g:site)"]
    assert design.richer.groups["g:site"].columns == ["g", "site"]
    pairs = list(data.dropna()[["g", "site"]].itertuples(index=False, name=None))
    labels = design.richer.labels("g:site", design.factors)
    assert list(labels) == sorted(set(pairs))
    assert design.richer.pooled[1].levels == len(labels)
    assert list(labels[block_of(design, data).pooled[1].codes]) == pairs


def test_an_unseen_combination_is_a_level_of_its_own():
    design = design_of("(1|g:site)")
    new = pd.DataFrame({"g": [*"abbqqb"], "site": ["north"] * 4 + ["south", "west"]})
    codes = block_of(design, new).pooled[0].codes
    assert codes[0] == 0
    assert (codes[1:] < 0).all()
    assert_array_equal(pd.factorize(codes)[0], [0, 1, 1, 2, 3, 4])
    assert block_of(design, new[3:]).pooled[0].codes[0] == codes[3]


def test_the_dot_leaves_out_groups():
    data = DATA[["y", "x", "g", "h"]]
    for right in (". + (1|g)", ". - g + (1|g)"):
        assert design_of(right, data).names == design_of("x + h", data).names


@pytest.mark.parametrize(
    "right, straight, inputs",
    [
        ("s(x)", "x", "x"),
        ("x + s(x) + s( x )", "x", "x"),
        ("s(log(x)) + np.log(x)", "np.log(x)", "np.log(x)"),
        ("s(x / 2 + z)", "I(x / 2 + z)", "I(x / 2 + z)"),
        ("s(x, `soil pH`)", "x + Q('soil pH')", "x + Q('soil pH')"),
        ("s(x, by=g)", "g + g:x", "x"),
        ("s(x, by=g) + x * g", "g + g:x + x", "x"),
        ("C(g, Sum) + s(x, by = g)", "C(g, Sum) + C(g, Sum):x", "x"),
        ("g + s(x, z, by=C(g))", "g + g:x + g:z", "x + z"),
    ],
)
def test_a_curve_brings_its_straight_part_once(right, straight, inputs):
    design, want = design_of(right), patsy.dmatrix(straight, DATA, return_type="dataframe")
    block = block_of(design)
    assert design.names == list(want)
    assert_allclose(block.x, want)
    ((x, by),), (term,) = block.curves, design.richer.curves
    assert_allclose(x, patsy.dmatrix(f"0 + {inputs}", DATA))
    if "by" in right:
        assert_array_equal(np.array(term.by)[by], DATA.g)
    else:
        assert by is None


def test_a_callers_function_s_wins_but_not_a_variable():
    design = design_of("s(x)", s=np.sqrt)
    assert design.richer is None
    assert_allclose(block_of(design).x[:, 1], DATA.x**0.5)
    assert design_of("s(x)", s=3).richer.curves == [CurveTerm("s(x)", ["x"], None)]


@pytest.mark.parametrize("variance", ["g + center(z)", "~ g + center(z)", "0 + g + center(z)"])
def test_the_variance_has_no_intercept(variance):
    data = DATA.assign(z=DATA.z.mask(DATA.index < 3))
    design = design_of("x", data, variance)
    want = patsy.dmatrix("g + center(z)", data[3:], return_type="dataframe").iloc[:, 1:]
    assert design.names == ["Intercept", "x"]
    assert design.richer.variance == list(want)
    assert_allclose(block_of(design, data).variance, want)


def test_a_record_gives_the_same_block():
    design = design_of("s(x, by=g) + (h|g/site)", variance="z + g")
    again = replace(design, richer=Richer.from_record(design.richer.record()))
    for part in ("pooled", "curves", "variance"):
        assert_equal(getattr(block_of(again), part), getattr(block_of(design), part))


def test_rows_that_are_all_incomplete_give_an_empty_block():
    design = design_of("s(x, by=g) + (x|g/h)", variance="z")
    block = block_of(design, DATA.assign(x=np.nan))
    assert [term.z.shape for term in block.pooled] == [(0, 2), (0, 2)]
    assert block.curves[0].x.shape == block.variance.shape == (0, 1)


@pytest.mark.parametrize(
    "right, message",
    [
        ("s(x, k=5)", r"'s\(x, k=5\)', s\(\) takes no k="),
        ("s(g, bs='re')", "takes no bs="),
        ("s(g)", r"'g' is a factor.*\(1\|g\)"),
        ("s(poly(x, 2))", "has 2 columns"),
        ("s(x, by=k)", r"by=C\(k\)"),
        ("s()", r"Write s\(x\)"),
        ("s(x, x)", "distinct inputs"),
        ("s(y)", "also a predictor"),
        ("s(x):g", r"'s\(x\)' must be a term of its own.*by=g"),
        ("g * (1|h)", r"'\(1\|h\)' must be a term of its own"),
        ("(s(x)|g)", "must be a term of its own"),
        ("((1|g)|h)", "must be a term of its own"),
        ("log(s(x))", "A curve is a term of its own"),
        ("(offset(x)|g)", "offset"),
        ("x | g", r"add the factor.*I\(a \| b\)"),
        ("x + 1|g", "own brackets"),
        *((bar, r"as in \(1\|g\)") for bar in "(1|) (|g) (g|1) (0|g) (1|g|h) (1|g+h) (1|g".split()),  # noqa: SIM905
        *((bar, r"as in \(1\|g\)") for bar in ["(1/g)", "(1\\g)", "[1|g]", "(1|||g)", "(1,g)"]),
        ("(1|gg)", "no column 'gg'"),
    ],
)
def test_refusals_name_the_term_and_the_remedy(right, message):
    with pytest.raises(ShrinkError, match=message):
        design_of(right)


@pytest.mark.parametrize(
    "variance, message",
    [
        ("log(y)", "uses the response"),
        ("(1|g)", "cannot have a pooled term"),
        ("xx", "no column"),
        (3, "must be"),
    ],
)
def test_refusals_of_a_variance(variance, message):
    with pytest.raises(FormulaError, match=f"In variance=.*{message}"):
        design_of("x", variance=variance)
