"""Write and open a fit: a zip file of one JSON record and some numeric arrays."""

import hashlib
import io
import json
import os
import uuid
import zipfile
from collections.abc import Mapping
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.fit import Problem, Submodel
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle
from ..core.priors.builtin import NAMED, Prior, Targeted
from ..errors import FileFormatError
from ..formula.structure import level_groups
from ..means import ShrinkMeans
from ..model import ShrinkOLS
from ..results import ShrinkResults
from .designs import read_design, write_design
from .values import Values

FORMAT, VERSION = "bayeshrink", 1
_RECORD, _DIGEST = "fit.json", "sha256"
_PRIORS: dict[str, Any] = {**NAMED, "targeted": Targeted}


def save(results: ShrinkResults, path: str | os.PathLike[str]) -> None:
    values = Values({})
    members = {_RECORD: json.dumps(_record(results, values), indent=1, allow_nan=False).encode()}
    for name, array in values.arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    try:
        _write_atomically(Path(path).resolve(), {**members, _DIGEST: _digest(members)})
    except OSError as error:  # Name the file that was asked for, not its draft.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def _write_atomically(target: Path, members: dict[str, bytes]) -> None:
    """The file appears whole or not at all, and an older one survives a failure."""
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in members.items():
                    archive.writestr(name, content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _digest(members: dict[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(members.keys() - {_DIGEST}):
        digest.update(name.encode() + members[name])
    return digest.hexdigest().encode()


def load(
    path: str | os.PathLike[str], supplied: Mapping[str, Any], prior: Prior | None
) -> ShrinkResults:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                record = json.loads(archive.read(_RECORD))
                _check_version(record)
                members = {name: archive.read(name) for name in archive.namelist()}
            if members[_DIGEST] != _digest(members):
                raise FileFormatError(f"{os.fspath(path)!r} has been altered since it was saved.")
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(content), allow_pickle=False)
                for name, content in members.items()
                if name.endswith(".npy")
            }
            return _results(record, Values(arrays), supplied, prior)
        except (FileFormatError, MemoryError):
            raise
        except Exception as error:
            raise FileFormatError(
                f"{os.fspath(path)!r} is not a bayeshrink file, or is truncated or damaged "
                f"({type(error).__name__}: {error})."
            ) from error


def _check_version(record: dict[str, Any]) -> None:
    if record["format"] != FORMAT or record["version"] < 1:
        raise ValueError("its format is another one")
    if record["version"] > VERSION:
        raise FileFormatError(
            f"The file has format version {record['version']}, which is newer than this release "
            f"can read ({VERSION}). Upgrade bayeshrink."
        )


def _record(results: ShrinkResults, values: Values) -> dict[str, Any]:
    model, problem = results.model, results.model.problem
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": "means" if isinstance(model, ShrinkMeans) else "regression",
        "design": write_design(model.design, values),
        "triangle": _write_triangle(model.least_squares.triangle, values),
        "prior": _write_prior(problem.prior, values),
        "toward": values.write(problem.toward and astuple(problem.toward)),
        "center": values.write(problem.center),
        "sigma": problem.sigma,
        "incomplete": model.incomplete,
        "weighted": model.weighted,
        "weight_column": model.weight_column,
        "check": values.write(_check_figures(results)),
    }


def _results(
    record: dict[str, Any], values: Values, supplied: Mapping[str, Any], prior: Prior | None
) -> ShrinkResults:
    kind: Any = {"means": ShrinkMeans, "regression": ShrinkOLS}[record["model"]]
    model = kind.__new__(kind)
    design = model.design = read_design(record["design"], values, supplied)
    model.least_squares = LeastSquares(
        _read_triangle(record["triangle"], values), len(design.names)
    )
    model.incomplete, model.weighted = record["incomplete"], record["weighted"]
    model.weight_column = record["weight_column"]
    model.problem = Problem(
        design.names,
        partial(level_groups, design),
        _read_prior(record["prior"], values, prior).bind(model.future),
        record["toward"] and Submodel(*values.read(record["toward"])),
        values.read(record["center"]),
        record["sigma"],
    )
    results = model.fit()
    if not np.allclose(_check_figures(results), values.read(record["check"]), 1e-4, 1e-9):
        raise FileFormatError(
            "The file does not give back the fit that was saved: its prior is not the one that "
            "was handed to load(), or not the one of that name in this release."
        )
    return results


def _check_figures(results: ShrinkResults) -> list[float]:
    return [results.edf, results.shrinkage, np.log(results.scale) if not results._ls.exact else 0.0]


def _write_triangle(triangle: Triangle, values: Values) -> Any:
    """Of the distinct rows, only their number is kept."""
    distinct = None if triangle.distinct is None else len(triangle.distinct)
    return values.write((triangle.r, triangle.rows, triangle.log_weights, distinct))


def _read_triangle(record: Any, values: Values) -> Triangle:
    r, rows, log_weights, distinct = values.read(record)
    return Triangle(r, rows, log_weights, distinct and frozenset(range(min(distinct, r.shape[1]))))


def _write_prior(prior: Prior, values: Values) -> dict[str, Any]:
    name = next((name for name, kind in _PRIORS.items() if type(prior) is kind), None)
    if name is None:
        return {"name": "custom", "class": prior.label}
    if isinstance(prior, Targeted):
        return {"name": name, "triangle": _write_triangle(prior.new_data, values)}
    return {"name": name, "arguments": values.write(dict(vars(prior)))}


def _read_prior(record: dict[str, Any], values: Values, given: Prior | None) -> Prior:
    if record["name"] == "custom":
        if given is None:
            raise FileFormatError(
                f"The fit used your own prior, {record['class']}, which a file cannot hold. "
                "Hand it over: load(path, prior=...)."
            )
        return given
    if given is not None:
        raise FileFormatError("The file holds its own prior. To change it, call with_prior().")
    if record["name"] == "targeted":
        return Targeted(_read_triangle(record["triangle"], values))
    return _PRIORS[record["name"]](**values.read(record["arguments"]))
