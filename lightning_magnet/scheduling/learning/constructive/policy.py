"""What a network must do to build schedules in the environment."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.scheduling.envs.observation import Problems, State

_LEAST_LOGIT = -1e9


class ConstructivePolicy(Scorer, ABC):
    """A network that encodes each problem once, and then scores the actions of any number of its states.

    It is built from a `ModelConfig`. It can be trained by `reinforce`, `ppo`, `imitation` and `self-labelling`.
    """

    objective = "reinforce"
    has_one_decoder = True

    def __init__(self, config: ModelConfig | None = None) -> None:
        super().__init__()

    @abstractmethod
    def encode(self, problems: Problems[Tensor]) -> Any:
        """Whatever `score` needs that no step changes."""

    @abstractmethod
    def score(self, encoded: Any, problems: Problems[Tensor], state: State[Tensor]) -> tuple[Tensor, Tensor]:
        """The logits (problems, states, actions), and the values (problems, states).

        Illegal actions are ruled out afterwards. A value is the sum of the `state.reward` that is still to come.
        """

    def forward(self, problems: Problems[Tensor], state: State[Tensor]) -> tuple[Tensor, Tensor]:
        return self.score(self.encode(problems), problems, state)


def log_probabilities(scores: object, state: State[Tensor]) -> tuple[Tensor, Tensor]:
    """A policy's output, checked and with illegal actions ruled out. Rollouts and every loss take it from here."""
    wanted = [tuple(state.mask.shape), tuple(state.mask.shape[:2])]
    parts = scores if isinstance(scores, tuple) else (scores,)
    shapes = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
    if shapes != wanted:
        raise InputError(f"a policy's score must give logits and values of the shapes {wanted}, but gave {shapes}.")
    logits, values = parts
    # A finite floor keeps 0 times a log-probability at 0, whatever a policy gives to what it rules out itself.
    return torch.where(state.mask, logits.float().clamp(min=_LEAST_LOGIT), 2 * _LEAST_LOGIT).log_softmax(
        2
    ), values.float()


class RandomPolicy(ConstructivePolicy):
    """Logits that are a scrambled function of each move's times: repeatable, and of no use."""

    def encode(self, problems: Problems[Tensor]) -> Tensor:
        tasks = problems.is_task.shape[1]
        of_tasks = torch.arange(tasks, device=problems.pace.device) + problems.tasks.double().sum(2)
        return of_tasks[:, None] + problems.duration

    def score(self, encoded: Tensor, problems: Problems[Tensor], state: State[Tensor]) -> tuple[Tensor, Tensor]:
        moves = torch.sin(1e4 * (encoded[:, None] + state.free[..., None])).flatten(2)
        return torch.nn.functional.pad(moves.float(), (0, 1), value=-2.0), torch.zeros_like(state.makespan[..., 0])
