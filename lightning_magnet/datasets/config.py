"""What determines a dataset."""

from dataclasses import dataclass, field

from lightning_magnet.arrays import as_number
from lightning_magnet.errors import InputError


@dataclass
class DataConfig:
    size: int = 100  # problems to generate
    problems: list[str] = field(default_factory=list)  # KIND or KIND:SHAPE, taken in turn
    source: str | None = None  # your own problems, in place of generated ones
    relabel: bool = False  # solve your problems even where they come with plans
    seed: int = 0
    solver: str = "exact"
    time_limit: float | None = 60.0  # seconds per problem
    split: list[float] = field(default_factory=lambda: [0.6, 0.2, 0.2])
    batch_size: int = 16
    root: str = "${oc.env:MAGNET_DATA,data}"
    workers: int | None = None  # labelling processes; all cores by default

    def validate(self) -> None:
        as_number("data.size", self.size, least=1, most=10_000_000)
        as_number("data.batch_size", self.batch_size, least=1)
        as_number("data.seed", self.seed)
        as_number("data.time_limit", self.time_limit or 0)
        as_number("data.workers", 1 if self.workers is None else self.workers, least=1)
        if len(self.split) != 3 or min(self.split) < 0 or not abs(sum(self.split) - 1) < 1e-6:
            raise InputError(f"data.split is {self.split}, but must be three shares that add up to 1.")
