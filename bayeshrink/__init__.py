"""R-style regression with Bayesian shrinkage and exact predictive distributions."""

from . import datasets
from .core.canonical import Axes, Canonical
from .core.mixture import ScaleMixture
from .core.priors import Adaptive, Flat, Prior, Ridge, Stein, Targeted
from .errors import DataError, FileFormatError, FormulaError, ShrinkError, ShrinkWarning
from .means import ShrinkMeans
from .model import ShrinkOLS
from .prediction import Prediction
from .report.dominance import DominanceReport
from .results import ShrinkResults

__version__ = "0.1.0"

__all__ = [
    "Adaptive",
    "Axes",
    "Canonical",
    "DataError",
    "DominanceReport",
    "FileFormatError",
    "Flat",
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
