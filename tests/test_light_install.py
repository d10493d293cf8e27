"""The light install, imitated by hiding every library that requirements-light.txt would not bring."""

import os
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lightning_magnet.core.libraries import LEFT_OUT, needing_libraries
from tests.support import ROOT

WHOLE = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
LIGHT = [line for line in (ROOT / "requirements-light.txt").read_text().splitlines() if not line.startswith("#")]
HIDING = """
import sys
from importlib.machinery import PathFinder

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in {hidden} else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
"""


def brought_by(requirements):
    names = set()
    waiting = list(map(Requirement, requirements))
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if name not in names and (requirement.marker is None or requirement.marker.evaluate({"extra": ""})):
            names.add(name)
            waiting += map(Requirement, metadata.requires(name) or ())
    return names


@pytest.fixture(scope="module")
def distributions_of():
    """By the name under which a library is imported."""
    return {module: set(map(canonicalize_name, names)) for module, names in metadata.packages_distributions().items()}


def test_the_light_requirements_are_a_part_of_the_whole_with_the_same_ranges():
    assert set(LIGHT) < set(WHOLE)


def test_every_dependency_that_is_left_out_gets_the_advice(distributions_of):
    left_out = {canonicalize_name(Requirement(line).name) for line in set(WHOLE) - set(LIGHT)}
    assert set().union(*(distributions_of[module] for module in LEFT_OUT)) == left_out


def test_a_module_that_is_none_of_ours_is_not_blamed_on_the_install():
    with pytest.raises(ModuleNotFoundError, match=r"^No module named"), needing_libraries("this"):
        __import__("a_users_own_module")


def test_planning_needs_only_the_light_install_and_the_rest_says_what_to_install(distributions_of, tmp_path):
    present = brought_by(LIGHT) | {"lightning-magnet"}
    hidden = {module for module, names in distributions_of.items() if not names & present}
    (tmp_path / "sitecustomize.py").write_text(HIDING.format(hidden=hidden))
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    tour = [sys.executable, "-P", ROOT / "tests" / "light_tour.py"]
    done = subprocess.run(tour, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
