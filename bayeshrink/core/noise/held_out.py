"""Each training row, predicted without itself or its group, in the mean and in the noise."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...arrays import Array, Indices, spans
from ..block import Block
from ..hierarchy.sampling import stacked
from ..posterior.posterior import Posterior
from .component import Noisy
from .estimate import TAIL, Errors, clarity, slopes
from .working import Reweighting, left_out, unpredictable


def leave_one_out(
    posterior: Posterior,
    reweighting: Reweighting,
    blocks: Iterable[Block],
    groups: Indices | None = None,
    discount: float = 0.0,
) -> Array:
    """The residual, log density and cdf of each response: 3 by n, in the response's units.

    They are NaN for a row that the others cannot predict. `groups` has a code for each row, and
    brings all the rows into memory.
    """
    noisy = posterior.component
    assert isinstance(noisy, Noisy)
    gaussian = replace(posterior, component=noisy.gaussian)
    blocks = blocks if groups is None else [stacked(list(blocks))]
    found = (left_out(gaussian, block, reweighting(block), groups) for block in blocks)
    return np.hstack([scores(noisy, errors, groups, discount) for errors in found])


def scores(noisy: Noisy, errors: Errors, groups: Indices | None, discount: float) -> Array:
    """One step of scoring takes each row, or its group, out of the noise's parameters: (8).

    A log density then loses a further `discount` of what leaving the row out has cost it.
    """
    noise, block = noisy.noise, errors.block
    design = noise.design(block, errors.mean)
    variances = noise.variances(block, design)
    scored = noise.score(errors, variances)
    pulls = own = slopes(design, scored)
    if groups is not None:
        group = np.unique(groups, return_inverse=True)[1]
        pulls = np.array([np.bincount(group, column) for column in own.T], float).T[group]
    doubt = np.einsum("ij,ij->i", design @ noise.covariance[:TAIL, :TAIL], design)
    leverage = np.minimum(doubt * clarity(errors, variances) * noise.information()[1][0, 0], 0.9)
    moves = -pulls @ noise.covariance / (1 - leverage[:, None])
    # So long a step is outside the reach of the approximation, and of any plausible variance.
    shifted = variances * np.exp(np.clip(np.einsum("ij,ij->i", design, moves[:, :TAIL]), -3, 3))

    out = np.empty((3, len(block)))
    out[0] = block.y - errors.mean
    trimmed = noisy.mixing.trimmed()
    law = trimmed.law.for_job(len(block) * trimmed.nodes)
    for run in spans(len(block), trimmed.nodes):
        error, *rest = (part[run] for part in (out[0], errors.variance, shifted, design))
        out[1, run] = noisy.mixing.logpdf(error, *rest)
        out[2, run] = replace(trimmed.predictive(-error, *rest), law=law).cdf(0.0)
    out[1] += np.einsum("ij,ij->i", own[:, TAIL:], moves[:, TAIL:])
    if discount:
        blur = errors.variance / (1 + errors.variance / variances * noise.information()[0])
        miss = out[0] - errors.variance / np.sqrt(variances) * scored.pull
        for run in spans(len(block), trimmed.nodes):
            parts = miss[run], blur[run], variances[run], design[run]
            out[1, run] -= discount * (noisy.mixing.logpdf(*parts) - out[1, run])
    return np.where(unpredictable(errors, variances), np.nan, out)
