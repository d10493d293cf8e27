"""A network sets the costs, and the search makes the plan.

The network gives a prize to each task, and a cost to each pair of task and robot and to each leg. The family's search
plans at those costs, so every plan is feasible. The loss `fenchel-young` moves the costs until that plan is the shown
one. The built-in network, `costs`, reads a problem's own numbers, its features, and counts of past choices:

    magnet train experiments/past-plans.yaml data.source=FOLDER
    lm.solve(problem, "learned", model="runs/past-plans")

A network of your own maps `lm.CostInputs` to `lm.Costs`, and gives only the tables that it needs. This one gives
prizes, in the units of the problem's own objective. Tasks that have `values` may be dropped, and the others may not.

    class Prizes(lm.Scorer):
        objective = "fenchel-young"

        def __init__(self, config):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 1))

        def forward(self, inputs):
            return lm.Costs(prizes=100 * self.layers(inputs.task_features)[..., 0])

    module = lm.PlannerModule(Prizes, family="scheduling", noise=30.0, training_iterations=5)
    pl.Trainer().fit(module, lm.ProblemDataModule("scheduling", source="waves.jsonl"))
    lm.solve(problem, "learned", model=module, time_limit=2)

A DataLoader over `lm.Example(problem, plan)` with `collate_fn=list` does as well as the DataModule. For the built-in
network, first call `module.prepare(examples)`. To give that network features of legs, or any others, extend
`lm.CostNetwork` and override `describe`.
"""
