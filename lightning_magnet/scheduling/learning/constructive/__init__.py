"""Any policy that builds a schedule in the environment: its interface, its rollout, its decoder and its losses."""
