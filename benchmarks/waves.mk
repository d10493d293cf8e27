WAVES = $(PUBLIC)/dispatch-waves

dispatch-waves:
	python examples/dispatch_waves/run.py $(WAVES)/train $(WAVES)/test $(RUNS)/$@
	python benchmarks/waves.py $(WAVES) $(RUNS)/$@
