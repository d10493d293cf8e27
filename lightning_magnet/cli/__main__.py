"""`python -m lightning_magnet.cli`, for launchers such as torchrun."""

from lightning_magnet.cli import main

main()
