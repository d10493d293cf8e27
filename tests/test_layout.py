"""Rules of the source's layout that import-linter cannot state."""

import ast
import graphlib
from collections import defaultdict

import grimp

from tests.support import ROOT

PACKAGE = ROOT / "lightning_magnet"


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(str(path.relative_to(PACKAGE)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_no_circle_of_imports_passes_through_a_package_itself():
    """import-linter compares siblings, and so misses a module that imports the `__init__.py` that imports it."""
    graph = grimp.build_graph("lightning_magnet", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # a CycleError names the circle
    assert order.index("lightning_magnet.core.errors") < order.index("lightning_magnet")
