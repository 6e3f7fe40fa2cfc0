"""Write and open a fit: a zip file of one JSON record and some numeric arrays."""

import hashlib
import io
import json
import os
import uuid
import zipfile
from collections.abc import Mapping
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.fit import Fit
from ..core.linear.least_squares import LeastSquares
from ..core.linear.triangle import Triangle
from ..core.priors.builtin import NAMED, Prior, Targeted
from ..core.priors.canonical import Submodel
from ..core.problem import Problem
from ..errors import FileFormatError
from ..formula.structure import DesignTerms
from ..sample.means import MeansSample
from ..sample.posing import fitted
from ..sample.sample import Sample
from .designs import read_design, write_design
from .records import read_record, write_record
from .values import Values
from .version1 import upgrade_problem

FORMAT, VERSION = "bayeshrink", 2
_RECORD, _DIGEST = "fit.json", "sha256"
_PRIORS: dict[str, Any] = {**NAMED, "targeted": Targeted}


def save(sample: Sample, fit: Fit, path: str | os.PathLike[str]) -> None:
    values = Values({})
    members = {
        _RECORD: json.dumps(_record(sample, fit, values), indent=1, allow_nan=False).encode()
    }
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
) -> tuple[Sample, Fit]:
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
            return _restored(record, Values(arrays), supplied, prior)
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


def _record(sample: Sample, fit: Fit, values: Values) -> dict[str, Any]:
    problem = fit.problem
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": "means" if isinstance(sample, MeansSample) else "regression",
        "design": write_design(sample.design, values),
        "triangle": values.write((*astuple(fit.ls.triangle), fit.ls.distinct)),
        "prior": _write_prior(fit.prior, values),
        "default_prior": problem.prior is None,
        "groups": write_record(getattr(problem.terms, "saved_groups", None), values),
        "noise": problem.noise,
        "variance": problem.variance,
        "states": write_record(fit.states, values),
        "robust": write_record(fit.robust, values),
        "toward": values.write(problem.toward and tuple(problem.toward)),
        "center": values.write(problem.center),
        "sigma": problem.sigma,
        "incomplete": sample.incomplete,
        "weighted": sample.weighted,
        "weight_column": sample.weight_column,
        "check": values.write(_check_figures(fit)),
    }


def _restored(
    record: dict[str, Any], values: Values, supplied: Mapping[str, Any], prior: Prior | None
) -> tuple[Sample, Fit]:
    design = read_design(record["design"], values, supplied)
    *triangle, distinct = values.read(record["triangle"])
    ls = LeastSquares(Triangle(*triangle), len(design.names), distinct)
    kind = {"means": MeansSample, "regression": Sample}[record["model"]]
    sample = kind(design, ls, record["incomplete"], record["weighted"], record["weight_column"])
    prior, richer = _read_prior(record["prior"], values, prior), design.richer
    problem = Problem(
        DesignTerms(design, read_record(record.get("groups"), values)),
        None if record.get("default_prior") else prior.bind(sample.future),
        record["toward"] and Submodel(*values.read(record["toward"])),
        values.read(record["center"]),
        record["sigma"],
        bool(richer and (richer.pooled or richer.curves)),
        record.get("noise", "normal"),
        record.get("variance"),
    )
    if record["version"] == 1:
        problem = upgrade_problem(sample, problem)
    fit = fitted(sample, problem, read_record(record.get("states"), values))
    fit = replace(fit, robust=read_record(record.get("robust"), values))
    # Version 1 erred under ridge if `toward` named the factor that stood for the constant.
    checked = record["version"] > 1 or record["prior"]["name"] != "ridge"
    if checked and not np.allclose(
        _check_figures(fit), values.read(record["check"])[:2], 1e-4, 1e-9
    ):
        raise FileFormatError(
            "The file does not give back the fit that was saved: its prior is not the one that "
            "was handed to load(), or not the one of that name in this release."
        )
    return sample, fit


def _check_figures(fit: Fit) -> list[float]:
    found = fit.posterior.component
    return [found.edf, found.shrinkage]


def _write_prior(prior: Prior, values: Values) -> dict[str, Any]:
    name = next((name for name, kind in _PRIORS.items() if type(prior) is kind), None)
    if name is None:
        return {"name": "custom", "class": prior.label}
    if isinstance(prior, Targeted):
        return {"name": name, "triangle": values.write((*astuple(prior.new_data), None))}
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
        return Targeted(Triangle(*values.read(record["triangle"])[:3]))
    return _PRIORS[record["name"]](**values.read(record["arguments"]))
