"""MAGNET under a Trainer of your own. Run it as `python own_trainer.py`."""

import pytorch_lightning as pl

import lightning_magnet as lm

pl.seed_everything(0)
data = lm.ProblemDataModule("assignment", problems=["continuous"], size=100, batch_size=8, solver="search")
module = lm.PlannerModule("magnet", alpha=0.1, dropout=0.5, objective="expected-reward", learning_rate=0.01)
best = pl.callbacks.ModelCheckpoint(monitor="val/gap")
trainer = pl.Trainer(max_epochs=12, accelerator="cpu", callbacks=[best], logger=pl.loggers.CSVLogger("runs"))
trainer.fit(module, data)

module = lm.PlannerModule.load_from_checkpoint(best.best_model_path)
(scores,) = trainer.test(module, data)
print(scores["test/gap"], lm.solve(data.splits.test[0].problem, "learned", model=module).rows)
