"""Taking a gradient on a few of a rollout's decisions, which stand for all."""

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray


def draw_by_importance(importance: FloatArray, count: int, rng: np.random.Generator) -> tuple[IntArray, FloatArray]:
    """About `count` positions and never none, and how many each stands for."""
    inclusion = inclusion_probabilities(importance, count)
    marks = np.floor(np.cumsum(inclusion) + rng.random())
    kept = np.flatnonzero(np.diff(marks, prepend=0.0))
    kept = kept if len(kept) else np.zeros(1, np.int64)
    return kept, (inclusion[kept] > 0) / np.maximum(inclusion[kept], 1e-9)


def inclusion_probabilities(importance: FloatArray, count: int) -> FloatArray:
    """Probabilities that add up to `count`, in proportion to the importance as far as none is over 1."""
    falling = np.sort(importance[importance > 0])[::-1]
    if len(falling) <= count:
        return (importance > 0).astype(np.float64)
    # Each entry is the scale if that many of the most important were certain.
    scales = (count - np.arange(count)) / np.cumsum(falling[::-1], dtype=np.float64)[::-1][:count]
    return np.minimum(1.0, importance * scales.max())
