"""Many runs at once: Optuna sweeps, and the studies that reproduce the papers."""
