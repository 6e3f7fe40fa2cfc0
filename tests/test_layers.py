"""Imports run one way, counting those for type checking and those inside functions."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import bayeshrink

ROOT = Path(bayeshrink.__file__).parent
# From the bottom up. A module may import from its own layer, and from those before it.
LAYERS = [
    *("errors", "arrays", "progress", "datasets"),
    *("core.numerics", "core.linear", "core.block", "core.structure", "core.priors"),
    *("core.posterior", "core.hierarchy", "core.problem", "core.richer"),
    *("core.noise", "core.flexible", "core.learned_noise", "core.fit"),
    *("core.leave_one_out", "core.refits", "core.decision"),
    *("data", "formula", "sample", "analysis", "storage", "report", "api", "sklearn"),
]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in ROOT.rglob("*.py")
    if path.name != "__init__.py"
}


def imported(module, tree):
    """Each module of the package that this one imports, with the name taken from it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            assert not any(each.name.startswith("bayeshrink") for each in node.names), module
        elif isinstance(node, ast.ImportFrom) and not node.level:
            assert not node.module.startswith("bayeshrink"), module
        elif isinstance(node, ast.ImportFrom):
            base = [*module.split(".")[: -node.level], *filter(None, [node.module])]
            for each in node.names:
                whole = ".".join([*base, each.name])
                yield whole if whole in TREES else ".".join(base), each.name


def layer(module):
    (found,) = (i for i, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))
    return found


def upward(module, tree):
    return [other for other, _ in imported(module, tree) if layer(other) > layer(module)]


def test_no_import_runs_upward():
    assert {m: found for m, tree in TREES.items() if (found := upward(m, tree))} == {}


@pytest.mark.parametrize("guard", ["if TYPE_CHECKING:", "def later():"])
def test_a_hidden_import_would_be_seen(guard):
    tree = ast.parse(f"{guard}\n    from ..api.results import ShrinkResults")
    assert upward("report.notes", tree) == ["api.results"]


def test_no_modules_import_each_other():
    graph = {module: {other for other, _ in imported(module, t)} for module, t in TREES.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(TREES)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def foreign_private_names(module, tree):
    """Private attributes that the module neither defines nor reads from `self`, and imports."""
    nodes = list(ast.walk(tree))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Store}
    own |= {"_replace", "_asdict", "_fields", "_make", "_getframe"}  # Documented, and public.
    read = {node.attr for node in attributes if ast.unparse(node.value) != "self"} - own
    return list(filter(is_private, [*read, *(name for _, name in imported(module, tree))]))


def test_no_module_reads_anothers_private_names():
    assert {m: found for m, t in TREES.items() if (found := foreign_private_names(m, t))} == {}
