"""What a move does to a robot's load and charge. The time at chargers is an estimate, from the nearest ones."""

from typing import NamedTuple

import torch
from torch import Tensor

from lightning_magnet.scheduling.envs.observation import ROBOT_COLUMNS, TASK_COLUMNS, Problems, State
from lightning_magnet.scheduling.envs.tensors import rows_at

EQUIPMENT_FEATURES = 8
_GAIN = 4.0  # brings a share to the size of the other features
_LEAST = 1e-3


class Equipment(NamedTuple):
    """Times are in usual tasks. A task's table is (problems, 1, 1, tasks), and a robot's (problems, 1, robots, 1)."""

    is_dropoff: Tensor
    shipment: Tensor
    to_dropoff: Tensor  # from a pickup
    near: Tensor  # (problems, tasks, tasks) how near the row's task is to the column's
    per_load: Tensor  # the share of the payload
    per_travel: Tensor  # the share of a whole charge
    per_work: Tensor
    fill_time: Tensor
    to_charger: Tensor  # (problems, places, 1)

    @classmethod
    def of(cls, problems: Problems[Tensor], usual: Tensor) -> "Equipment | None":
        """The problems' durations and distances are in usual tasks, which are so many spans."""
        tasks = problems.is_task.shape[1]

        def of_tasks(name: str) -> Tensor:
            return problems.tasks[:, None, None, :, TASK_COLUMNS.index(name)]

        def of_robots(name: str) -> Tensor:
            return problems.robots[:, None, :, ROBOT_COLUMNS.index(name), None]

        if not (of_tasks("is_pickup").any() or of_robots("has_battery").any()):
            return None
        between = problems.distance[:, :tasks, :tasks]
        per_span = of_robots("has_battery") * usual[..., None]
        return cls(
            is_dropoff=of_tasks("is_dropoff"),
            shipment=of_tasks("shipment"),
            to_dropoff=between.gather(2, problems.partner[..., None]).mT[:, None] * of_tasks("is_pickup"),
            near=(-between).exp().mT * (1 - torch.eye(tasks, device=between.device)),
            per_load=of_robots("has_payload") / of_robots("payload").clamp(min=_LEAST),
            per_travel=per_span / of_robots("travel_range").clamp(min=_LEAST),
            per_work=per_span / of_robots("work_range").clamp(min=_LEAST),
            fill_time=of_robots("fill_time") / usual[..., None],
            to_charger=problems.charger_distance[..., None] / usual,
        )

    def outlook(
        self, problems: Problems[Tensor], state: State[Tensor], allowed: Tensor, travel: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The time that charging adds to each move, and the moves' columns. All are like `allowed`."""
        pace, charge = problems.pace[:, None, :, None], state.charge[..., None]
        from_here = rows_at(self.to_charger, state.place) * pace
        from_there = self.to_charger[:, None, : travel.shape[3]].mT * pace
        margin = charge - (travel + from_there) * self.per_travel - problems.duration[:, None] * self.per_work
        stops = ((margin < 0) & (self.fill_time > 0)).float()
        detour = stops * (from_here + from_there - travel).relu()
        delay = detour + stops * (1 - charge + from_here * self.per_travel) * self.fill_time
        carried = allowed * self.is_dropoff
        columns = [
            _GAIN * (state.load[..., None] + self.shipment) * self.per_load,
            _GAIN * self.shipment.sign().expand_as(allowed) / 2,
            self.to_dropoff * pace.expand_as(allowed),
            _GAIN * (carried.flatten(1, 2) @ self.near).view_as(allowed),
            _GAIN * margin,
            stops,
            detour,
            delay,
        ]
        return delay, columns
