"""Running a policy in the environment until every schedule is finished."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor, nn

from lightning_magnet.core.arrays import FloatArray, as_count, as_number
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.planning.networks import ModelSource
from lightning_magnet.planning.registry import family_named
from lightning_magnet.planning.result import Result
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.observation import Problems, State, mapped
from lightning_magnet.scheduling.envs.prepared import PreparedProblem
from lightning_magnet.scheduling.envs.tensors import problems_on, state_on
from lightning_magnet.scheduling.learning.constructive import choosing
from lightning_magnet.scheduling.learning.constructive.choosing import Chooser
from lightning_magnet.scheduling.learning.constructive.policy import ConstructivePolicy, log_probabilities
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

Decoding = Literal["greedy", "sampled", "multi-start", "symmetric"]
NOT_NUMBERS = "the policy gave logits that are not numbers"


class Transition(NamedTuple):
    """One step of a batch. All but the state are (problems, samples)."""

    state: State[Tensor]  # before it
    action: Tensor
    log_probability: Tensor
    value: Tensor
    reward: Tensor

    @property
    def is_blind(self) -> Tensor:
        """Whether a schedule took its action with no scores to go by."""
        return self.log_probability.isnan() & ~self.state.done[..., 0]


@dataclass(frozen=True)
class Trajectories:
    """Finished episodes. The tensors are (problems, samples, steps), and all but `actions` are 0 past an episode's end.

    Attributes:
        actions: As the environment takes them, padded to the batch's tasks and robots.
        log_probabilities: Of those actions, at a temperature of 1. They have gradients, unless those are turned off.
        values: The policy's estimates of the rewards that were still to come. Likewise.
        rewards: Times `problems.usual_cost`, an episode's add up to minus its cost.
        played: Whether the episode was still going on.
        costs: (problems, samples) as an array, in the objective's own unit.
        problems: What the policy saw of them.
        states: Before each step. Their tensors are (problems, samples, steps, ...).
    """

    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    rewards: Tensor
    played: Tensor
    costs: FloatArray
    problems: Problems[Tensor] = field(repr=False)
    states: State[Tensor] = field(repr=False)
    _batch: ScheduleBatch = field(repr=False)

    @classmethod
    def of(cls, batch: ScheduleBatch, problems: Problems[Tensor], steps: Sequence[Transition]) -> "Trajectories":
        states, *columns = zip(*steps)
        stacked = State(*(torch.stack(fields, 2) for fields in zip(*states)))
        actions, log_odds, values, rewards = (torch.stack(column, 2) for column in columns)
        played = ~stacked.done[..., 0]
        costs = batch.rows.tally.cost.reshape(-1, batch.samples)
        return cls(actions, log_odds * played, values * played, rewards, played, costs, problems, stacked, batch)

    def results(self) -> list[list[Result[SchedulingProblem, Schedule]]]:
        """The checked plan of each sample of each problem."""
        endings = self._batch.endings()
        return [list(map(endings.result, rows)) for rows in np.arange(self.costs.size).reshape(self.costs.shape)]

    def best(self) -> list[Result[SchedulingProblem, Schedule]]:
        """The best checked plan of each problem."""
        return list(map(self._batch.endings().result, self._batch.best_rows()))


def transitions(
    policy: ConstructivePolicy, batch: ScheduleBatch, problems: Problems[Tensor], choose: Chooser
) -> Iterator[Transition]:
    """Finish the batch's schedules. `problems` has an entry for each of its problems, or for each of its rows."""
    device = problems.pace.device
    encoded = policy.encode(problems)
    state = state_on(batch, device)
    for step in count():
        seen = state
        if len(problems.pace) != len(batch.prepared):
            seen = mapped(lambda field: field.flatten(0, 1)[:, None], state)
        log_odds, values = log_probabilities(policy.score(encoded, problems, seen), seen)
        log_odds = log_odds.view_as(state.mask)
        action = choose(step, log_odds.detach(), state)
        batch.step(action.cpu().numpy())
        before, state = state, state_on(batch, device)
        chosen = log_odds.gather(2, action[..., None])[..., 0]
        yield Transition(before, action, chosen, values.view_as(action), state.reward[..., 0])
        if batch.rows.state.done.all():
            return


def decoded(
    policy: ConstructivePolicy,
    batch: ScheduleBatch,
    problems: Problems[Tensor],
    decoding: Decoding,
    samples: range,
    sampled: choosing.Sampled,
) -> Iterator[Transition]:
    if decoding == "symmetric":
        problems = choosing.symmetric_copies(problems, samples)
    choosers: dict[Decoding, Chooser] = {"sampled": sampled, "multi-start": choosing.multi_start(samples)}
    return transitions(policy, batch, problems, choosers.get(decoding, choosing.greedy))


def rollout(
    policy: ConstructivePolicy | ModelSource,
    problems: SchedulingProblem | Sequence[SchedulingProblem],
    decoding: Decoding = "greedy",
    samples: int = 1,
    *,
    temperature: float = 1.0,
    seed: int | None = None,
) -> Trajectories:
    """Let a policy schedule some problems, of any sizes, in one batch on its own device.

    Args:
        policy: An `lm.ConstructivePolicy`, or a model, module, run or run's folder that has one.
        problems: One, or several.
        decoding: "greedy" takes the likeliest action, and "sampled" draws one. "multi-start" begins each sample with
            another task, and "symmetric" turns and mirrors the locations for each; both are otherwise greedy.
        samples: The schedules of each problem.
        temperature: How freely "sampled" draws.
        seed: For "sampled". By default it is drawn from torch's random numbers.

    Example:
        >>> policy = lm.AttentionPolicy(lm.ModelConfig())
        >>> episodes = lm.rollout(policy, lm.SchedulingProblem([[3, 5], [4, 4]]), "multi-start", samples=2)
        >>> tuple(episodes.actions.shape), episodes.best()[0].status.value
        ((1, 2, 2), 'feasible')
    """
    require_known("decoding", decoding, get_args(Decoding))
    samples = as_count("samples", samples, least=1)
    if decoding == "greedy" and samples > 1:
        raise InputError("greedy decoding gives one schedule. For more, choose sampled, multi-start or symmetric.")
    if isinstance(problems, str):
        raise InputError(f"a rollout takes problems, not a kind. Draw {problems!r} from lm.SCHEDULING.generators.")
    listed = list(problems) if isinstance(problems, Sequence) else [problems]
    if not listed:
        raise InputError("the list of problems is empty.")
    network = policy_of(policy)
    device = next(chain(network.parameters(), network.buffers(), [torch.zeros(())])).device
    batch = ScheduleBatch(list(map(PreparedProblem, listed)), samples, threads=torch.get_num_threads())
    seen = problems_on(batch, device)
    if seed is None:
        seed = int(torch.randint(2**31, ())) if decoding == "sampled" else 0
    temperatures = np.full((len(listed), samples), as_number("temperature", temperature))
    sampled = choosing.Sampled(temperatures, np.random.default_rng(as_count("seed", seed)), device)
    steps = list(decoded(network, batch, seen, decoding, range(samples), sampled))
    if torch.stack([step.is_blind for step in steps]).any():
        raise FloatingPointError(f"{NOT_NUMBERS}. Look for a 0 / 0 in it, or for weights that have diverged.")
    return Trajectories.of(batch, seen, steps)


def policy_of(source: nn.Module | ModelSource) -> ConstructivePolicy:
    if isinstance(source, ConstructivePolicy):
        return source
    if isinstance(source, type):
        raise InputError(f"{source.__name__} is a class. Give a policy that is made from it.")
    model = source if isinstance(source, Model) else model_for(family_named("scheduling"), source, None)  # type: ignore[arg-type]
    if not isinstance(model.scorer, ConstructivePolicy):
        raise InputError(
            f"the model {model.config.name} is no lm.ConstructivePolicy, as `attention` is. "
            "An encoder goes in the encoder_type of a subclass of lm.AttentionPolicy."
        )
    return model.scorer
