"""The validation figures by which a run may choose its best model, and which a sweep may tune."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lightning_magnet.core.errors import InputError, require_known

AGREEMENTS = ("agreement", "leg_agreement")


class Monitored(NamedTuple):
    key: str  # as it is logged
    is_share_to_raise: bool = False
    factor: float = 100.0  # into the unit of its heading

    @property
    def metric(self) -> str:
        """As `metrics.json` spells it."""
        return self.key.replace("/", "_")

    @property
    def measure(self) -> str:
        return self.key.removeprefix("val/")

    @property
    def words(self) -> str:
        return f"validation {self.measure.replace('_', ' ')}"

    @property
    def heading(self) -> str:
        return self.words + (" (%)" if self.factor == 100 else "")

    def text(self, value: float) -> str:
        return f"{self.words} {value:.3%}" if self.factor == 100 else f"{self.words} {value:.4f}"

    def shortfall(self, value: float) -> float:
        """What is minimised."""
        return 1 - value if self.is_share_to_raise else value

    def best_of(self, validations: Sequence[Mapping[str, float]]) -> int:
        """Its position. A share has few values on few problems, so of equal ones the longest trained is taken."""
        for scores in validations:
            if self.key not in scores:
                logged = ", ".join(key for key in scores if key in MONITORED)
                raise InputError(f"monitor is {self.key}, which this run does not log. Choose from: {logged}.")
        positions = range(len(validations))
        return min(
            reversed(positions) if self.is_share_to_raise else positions,
            key=lambda at: self.shortfall(validations[at][self.key]),
        )


MONITORED = {
    each.key: each
    for each in (
        Monitored("val/gap"),
        Monitored("val/solved", is_share_to_raise=True),
        Monitored("val/loss", factor=1.0),
        *(Monitored(f"val/{name}", is_share_to_raise=True) for name in AGREEMENTS),
    )
}
GAP = MONITORED["val/gap"]


def monitored(key: str) -> Monitored:
    require_known("monitor", key, MONITORED)
    return MONITORED[key]
