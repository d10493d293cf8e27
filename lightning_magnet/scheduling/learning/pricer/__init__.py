"""The price network as it trains, and the compiled day that it trains on."""

from lightning_magnet.scheduling.learning.pricer.network import Dispatcher, Pricer

# Stored models and users' own scorers name these by this path.
__all__ = ["Dispatcher", "Pricer"]
