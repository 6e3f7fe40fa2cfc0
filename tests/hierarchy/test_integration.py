"""The integration over the variances, against dense quadrature and a Markov chain."""

import numpy as np
import pytest
from blocks import answers, fit
from numpy.testing import assert_allclose
from references import chain, quadrature, sample
from scipy import stats


def assert_close(found, expected, tolerance):
    for got, want, times in zip(found, expected, (1, 1, 4), strict=True):
        assert_allclose(got, want, atol=times * tolerance, rtol=0)


@pytest.mark.parametrize("sigma, weighted", [(None, False), (0.8, True), (None, True)])
@pytest.mark.parametrize("levels, sizes", [([6], [0]), ([4], [3]), ([8, 5], [1, 0.3])])
def test_one_or_two_variances_match_dense_quadrature(levels, sizes, sigma, weighted):
    rows, train, new = sample(1, levels, sizes, weighted=weighted)
    expected = quadrature(rows, train, new, sigma)
    posterior = fit(train, sigma=sigma)
    assert_close(answers(posterior, new), expected, 2e-3)
    fine = posterior.component.on(posterior.component.nodes.fine)
    assert_close(answers(type(posterior)(fine, posterior.basis, 2), new), expected, 1e-4)


def test_correlated_slopes_and_a_crossed_factor_match_a_markov_chain():
    rows, train, new = sample(2, [7, 4], [0.7, 1.0], slope=True)
    posterior, estimates = fit(train), chain(rows, train, new, 240)
    miss = np.abs(answers(posterior, new) - estimates.mean(axis=0))
    allowed = np.full(miss.shape, 0.01)
    allowed[0] *= np.sqrt(posterior.predict(new).variance(obs=True))
    assert (miss < allowed + 3 * stats.sem(estimates)).all()
