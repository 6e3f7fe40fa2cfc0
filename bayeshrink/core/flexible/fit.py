"""From rows to the flexible fit, and from what was learned to its posterior."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from ...arrays import Array, Indices, log_sum_exp
from ..block import Passes
from ..hierarchy import fit as engine
from ..hierarchy import held_out as gaussian_held_out
from ..hierarchy.columns import Expansion, expansion_of
from ..hierarchy.component import hierarchy_of
from ..hierarchy.nodes import Nodes
from ..hierarchy.scales import Scales
from ..noise import fit as noise_fit
from ..noise import held_out
from ..noise.component import Noisy
from ..noise.fit import Freedom, Gaussian, NoiseModel, Weighted
from ..noise.working import Reweighting, Training
from ..posterior.functionals import Functionals
from ..posterior.posterior import Posterior
from ..structure import Terms
from .added import Added
from .blend import Blend, Part
from .inputs import Inputs, TermDrivers

NODES = 16  # 48 predicted no better.
_MANY_ROWS = 3000  # With more, the mode alone predicts as well.
_LEAST_DF = 2.0  # The noise then has a variance, and its mean is well estimated.
_MEAN_SIZE = 0.35  # The prior spread of the log variance along the fitted mean.
_SKEW = 1.0  # The prior spread of the skew.
# A row that is left out by formula still has a say in which terms lead, and in the other rows'
# errors. Against refitting, that flattered its score by this share of what leaving it out cost.
_DISCOUNT = 0.17
_HOPELESS = 20.0  # A plain fit so many nats behind is dropped: a wild row may have ruined it.
_PRIOR_ROWS = 4.0  # The blend starts as if so many rows had chosen each of its two fits.


class Flexed(NamedTuple):
    """All that is learned. It holds no rows.

    Attributes:
        closest: The formula's coefficients that come closest to each added column: (12).
        rich: The fit with the added columns and the learned noise.
        plain, plain_nodes: The same for the formula alone, with normal noise.
        weight: The plain fit's, in the blend.
        gain, gain_se: Of the blend's leave-one-out log score over the plain fit's, in nats a row.
    """

    added: Added
    closest: Array
    rich: Weighted
    plain: engine.Learned
    plain_nodes: Nodes
    weight: float
    gain: float
    gain_se: float


def learn(
    terms: Terms, training: Training, plain: Gaussian, model: NoiseModel
) -> tuple[Flexed, Posterior, Reweighting]:
    """`plain` is the formula under the ridge prior. The reweighting is `leave_one_out`'s."""
    structure, ls = terms.structure, plain.ls
    noise_fit.check_sigma(structure, model, plain.sigma)
    sample, counts = training.sample, training.counts
    learned = engine.learn(structure, training.passes, ls)
    simple = plain.solve(learned)
    errors, theirs, _ = gaussian_held_out.leave_one_out(simple, [sample])

    added = Added.learn(Inputs.learn(terms, sample, counts, simple.params, errors), sample, counts)
    widened = engine.retally(learned, training.passes, ls, added)
    freedom = _freedom(training, added.inputs, model, plain.sigma)
    most = NODES if ls.n <= _MANY_ROWS else 1
    rich = noise_fit.alternate(training, _rich(plain, added), widened, freedom, most)

    noisy = rich.posterior.component
    assert isinstance(noisy, Noisy)
    _, ours, _ = held_out.scores(noisy, rich.errors, None, _discount(rich.posterior))
    known = np.isfinite(ours + theirs)
    blend = _weighed(ours[known] - theirs[known], counts[known])
    nodes, closest = hierarchy_of(simple).nodes, _closest(widened, plain, added.width)
    flexed = Flexed(added, closest, rich.weighted, learned, nodes, *blend)
    return flexed, _blended(flexed, rich.posterior, simple), rich.reweighting


def _rich(plain: Gaussian, added: Added) -> Gaussian:
    ones = plain.ls.ones
    scales = Scales.join(plain.prior.scales, added.scales(plain.ls.n / float(ones @ ones)))
    return replace(plain, prior=plain.prior._replace(scales=scales), extra=added)


def _freedom(training: Training, inputs: Inputs, model: NoiseModel, sigma: float | None) -> Freedom:
    """A known noise is left as it is said to be. So is that of a response that is mostly tied, or
    has two values: no density describes it, and the mean is all that is wanted."""
    asked = noise_fit.asked(training, model)
    coarse = noise_fit.tied_share(training) > 0.5 or len(np.unique(training.sample.y)) <= 2
    if sigma is not None or coarse:
        return asked
    law, size = noise_fit.heavy_law(training, _LEAST_DF), asked.mean_size or _MEAN_SIZE
    return Freedom(law, [*asked.drivers, TermDrivers(inputs)], size, _SKEW)


def _discount(rich: Posterior) -> float:
    """Pooled effects are left out exactly, so their share of the coefficients needs none."""
    hierarchy = hierarchy_of(rich)
    return _DISCOUNT * float(hierarchy.effective[0].sum()) / hierarchy.edf


def _weighed(gains: Array, counts: Array) -> tuple[float, float, float]:
    """The plain fit's weight, by (11), and the blend's mean gain over it, with a standard error."""
    weight, rows = 0.5, counts.sum()
    if rows < 2:
        return weight, np.nan, np.nan
    if counts @ gains > _HOPELESS:
        return 0.0, *_mean_and_error(gains, counts)
    for _ in range(30):
        theirs = counts @ special.expit(special.logit(weight) - gains)
        weight = (theirs + _PRIOR_ROWS) / (rows + 2 * _PRIOR_ROWS)
    gains = log_sum_exp(_log_weights(weight) + np.array([gains, 0 * gains]))
    return float(weight), *_mean_and_error(gains, counts)


def _mean_and_error(values: Array, counts: Array) -> tuple[float, float]:
    rows = counts.sum()
    mean = counts @ values / rows
    return float(mean), float(np.sqrt(counts @ (values - mean) ** 2 / (rows - 1) / rows))


def _log_weights(weight: float) -> Array:
    return np.log([[1 - weight], [weight]])


def _closest(widened: engine.Learned, plain: Gaussian, width: int) -> Array:
    """Least squares of each added column on the formula's. Of many answers, the prior's least."""
    ls, axes = plain.ls, plain.prior.axes
    seen = (ls.x @ ls.basis).T @ (ls.x @ axes)
    products = widened.totals.gram[: ls.rank, ls.rank : ls.rank + width]
    return axes @ np.linalg.lstsq(seen, products, rcond=1e-8)[0]


@dataclass(frozen=True)
class Closest(Expansion):
    """A coefficient is the formula's own, plus its share in the added columns."""

    closest: Array = field(kw_only=True)

    def coefficients(self, matrix: Any) -> Functionals:
        parts = [matrix, matrix @ self.closest]
        return Functionals(
            sparse.hstack(parts, format="csr") if sparse.issparse(matrix) else np.hstack(parts)
        )


def posterior(flexed: Flexed, plain: Gaussian) -> Posterior:
    """It needs neither rows nor a search."""
    rich = noise_fit.posterior(flexed.rich, _rich(plain, flexed.added))
    return _blended(flexed, rich, plain.solve(flexed.plain, flexed.plain_nodes))


def _blended(flexed: Flexed, rich: Posterior, simple: Posterior) -> Posterior:
    parts, p = [Part(rich.component, 1 - flexed.weight)], rich.p
    if flexed.weight:
        parts.append(Part(simple.component, flexed.weight, slice(p, p + flexed.added.width)))
    basis = Closest(flexed.plain.curves, flexed.added, closest=flexed.closest)
    return Posterior(Blend(parts), basis, p)


def leave_one_out(
    posterior: Posterior, reweighting: Reweighting, passes: Passes, groups: Indices | None = None
) -> Array:
    """The residual, log density and cdf of each response: 3 by n, in the response's units."""
    assert isinstance(posterior.component, Blend)
    rich, *others = posterior.component.parts
    alone = replace(posterior, component=rich.component)
    discount = _discount(alone) if groups is None else 0.0
    ours = held_out.leave_one_out(alone, reweighting, passes.blocks(), groups, discount)
    if not others:
        return ours
    ((simple, weight, _),) = others
    alone = Posterior(simple, Expansion(expansion_of(posterior).curves), posterior.p)
    theirs = gaussian_held_out.leave_one_out(alone, passes.blocks(), groups)
    scores = (1 - weight) * ours + weight * theirs
    scores[1] = log_sum_exp(_log_weights(weight) + np.array([ours[1], theirs[1]]))
    return scores
