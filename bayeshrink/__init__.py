"""R-style regression with Bayesian shrinkage and exact predictive distributions."""

from . import datasets
from .api.means import ShrinkMeans
from .api.model import ShrinkOLS
from .api.prediction import Prediction
from .api.results import ShrinkResults
from .core.priors.builtin import Adaptive, Flat, Flexible, Prior, Ridge, Stein, Targeted
from .core.priors.canonical import Axes, Canonical
from .core.priors.mixture import ScaleMixture
from .errors import DataError, FileFormatError, FormulaError, ShrinkError, ShrinkWarning
from .report.dominance import DominanceReport

__version__ = "0.2.0"

__all__ = [
    "Adaptive",
    "Axes",
    "Canonical",
    "DataError",
    "DominanceReport",
    "FileFormatError",
    "Flat",
    "Flexible",
    "FormulaError",
    "Prediction",
    "Prior",
    "Ridge",
    "ScaleMixture",
    "ShrinkError",
    "ShrinkMeans",
    "ShrinkOLS",
    "ShrinkResults",
    "ShrinkWarning",
    "Stein",
    "Targeted",
    "datasets",
]
