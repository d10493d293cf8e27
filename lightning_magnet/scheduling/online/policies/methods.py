"""Policies by name: the built-in ones, any solver, or a user's own."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.jit.kernels import load_kernels
from lightning_magnet.core.libraries import needing_libraries
from lightning_magnet.core.plugins import as_name, import_object, is_import_path
from lightning_magnet.core.problem import Row
from lightning_magnet.core.solver import Options, Solver
from lightning_magnet.planning.networks import ModelSource
from lightning_magnet.planning.registry import LEARNED, family_for, methods_of, solver_named, takes_a_model
from lightning_magnet.scheduling.online.policies.greedy import most_value_per_time
from lightning_magnet.scheduling.online.policies.hedging import hedged
from lightning_magnet.scheduling.online.policies.learned_prices import learned_prices
from lightning_magnet.scheduling.online.policies.nearest import NearestRobot
from lightning_magnet.scheduling.online.policies.policy import Policy, planning_afresh
from lightning_magnet.scheduling.online.policies.quiet import with_all_that_fits
from lightning_magnet.scheduling.online.policies.searching import Pricing, most_value, steadily
from lightning_magnet.scheduling.online.prices.network import shipped_weights
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

AUTO = "hedged"  # the policy that "auto" stands for


OwnRule: TypeAlias = Callable[[SchedulingProblem, Options[Schedule]], list[Row] | None]
Method: TypeAlias = str | Policy | Solver[SchedulingProblem, Schedule] | OwnRule

_AT_LEARNED_PRICES = partial(with_all_that_fits, learned_prices)
POLICIES: Mapping[str, Policy] = {
    "hedged": Policy(partial(hedged, _AT_LEARNED_PRICES), checked=False, takes_parts=True),
    "learned-prices": Policy(_AT_LEARNED_PRICES, checked=False, takes_parts=True),
    "priced": Policy(Pricing(), checked=False, takes_parts=True),
    "steady": Policy(steadily, checked=False, takes_parts=True),
    "replan": Policy(most_value, checked=False, takes_parts=True),
    "nearest": Policy(NearestRobot(), checked=False),
    "rule": Policy(most_value_per_time, checked=False),
}


def method_name(method: Method) -> str:
    """What a result calls it."""
    if isinstance(method, str):
        return method
    function = method.decide if isinstance(method, Policy) else method.solve if isinstance(method, Solver) else method
    return getattr(function, "__name__", type(function).__name__)


class PolicyChoice(NamedTuple):
    """What a stored fleet says of its policy. It names no code to run, and no file to load."""

    method: str
    is_built_in: bool
    has_own_model: bool

    @classmethod
    def of(cls, method: Method, model: ModelSource | None) -> "PolicyChoice":
        return cls(method_name(method), isinstance(method, str) and not is_import_path(method), model is not None)

    def method_given(self, method: Method | None, model: ModelSource | None) -> Method:
        """That of the loaded fleet."""
        if method is not None:
            return method
        if not self.is_built_in or is_import_path(self.method):
            raise InputError(f"the fleet had a method of your own, {self.method!r}. Give it again as the method.")
        if self.has_own_model and model is None:
            raise InputError("the fleet had a model of your own. Give it again as the model.")
        return self.method


def is_policy(name: str) -> bool:
    return isinstance(import_object(name), Policy) if is_import_path(name) else name in POLICIES


def policy_named(method: Method, model: ModelSource | None = None, device: str | None = None) -> Policy:
    """A policy that is ready to run: no decision will wait for a kernel."""
    policy = _policy_named(method, model, device)
    load_kernels("lightning_magnet.scheduling.online", "lightning_magnet.scheduling")
    shipped_weights()
    return policy


def _policy_named(method: Method, model: ModelSource | None, device: str | None) -> Policy:
    family = family_for(SchedulingProblem)
    if takes_a_model(method_name(method), model, device):
        with clock.loading(), needing_libraries(f"the method {LEARNED!r}"):
            from lightning_magnet.scheduling.online.policies.models import learned_policy

            return learned_policy(model, device)
    if isinstance(method, Policy):
        return method
    name = as_name(AUTO if method == "auto" else method)
    if not isinstance(name, str):
        raise InputError(f"the method is a {type(method).__name__}, but must be a name, a function or an lm.Policy.")
    if is_import_path(name):
        with clock.loading():
            found = import_object(name)
        if isinstance(found, Policy):
            return found
    else:
        require_known("method", name, dict.fromkeys(["auto", *POLICIES, *methods_of(family)]))
    if name in POLICIES:
        return POLICIES[name]
    return planning_afresh(solver_named(family, name), method_name(method))
