"""Cutting decoding work into batches that fit in memory."""

from collections.abc import Iterator, Sequence


def batches(sizes: Sequence[int], room: int) -> Iterator[list[int]]:
    """Positions in `sizes`, grouped with others of like size so that count times largest stays in `room`."""
    batch: list[int] = []
    for at in sorted(range(len(sizes)), key=sizes.__getitem__):
        if batch and (len(batch) + 1) * sizes[at] > room:
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch
