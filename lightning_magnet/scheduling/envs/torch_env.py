"""The vector environment, seen from torch."""

import torch
from torch import Tensor

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.devices import device_named
from lightning_magnet.scheduling.envs.observation import Problems, State
from lightning_magnet.scheduling.envs.tensors import problems_on, state_on
from lightning_magnet.scheduling.envs.vector_env import SchedulingVectorEnv


class TorchEnv:
    """A vector environment as tensors on a device. A step copies the actions from there, and one block of bytes back.

    The state has the axes (environments, 1, ...), as a policy takes it. It holds the reward and whether it is done.

    Args:
        envs: The `lm.SchedulingVectorEnv`.
        device: By default the CPU.

    Attributes:
        info: That of the last step.

    Example:
        >>> envs = lm.TorchEnv(lm.SchedulingVectorEnv("tours:20x3", num_envs=4))
        >>> problems, state = envs.reset(seed=0)
        >>> problems, state = envs.step(state.mask.int().argmax(2))
        >>> state.left.sum(2).tolist()
        [[19], [19], [19], [19]]
    """

    def __init__(self, envs: SchedulingVectorEnv, device: str | torch.device = "cpu") -> None:
        if not isinstance(envs, SchedulingVectorEnv):
            raise InputError(f"TorchEnv takes an lm.SchedulingVectorEnv, but got a {type(envs).__name__}.")
        self.envs = envs
        self.device = device_named(device)
        self.info: dict[str, object] = {}
        self._copied: object = None

    def reset(self, seed: int | None = None) -> tuple[Problems[Tensor], State[Tensor]]:
        """As the vector environment's."""
        self.info = self.envs.reset(seed=seed)[1]
        return self._observation()

    def step(self, actions: Tensor) -> tuple[Problems[Tensor], State[Tensor]]:
        """The problems are the same tensors as before, unless one was replaced."""
        self.info = self.envs.step(actions.cpu().numpy())[4]
        return self._observation()

    def _observation(self) -> tuple[Problems[Tensor], State[Tensor]]:
        batch = self.envs.batch
        if self._copied is not batch.problems:
            self._copied = batch.problems
            self._problems = problems_on(batch, self.device)
        return self._problems, state_on(batch, self.device)
