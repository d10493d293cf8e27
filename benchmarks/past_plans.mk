past-plans:
	python benchmarks/past_plans.py $(RUNS)/$@
