PART = python benchmarks/fleets.py part
FLEETS = magnet evaluate benchmarks/configs/fleets.yaml output=$(RUNS)/$@ wandb.mode=disabled
SETS = $(RUNS)/sets

li-lim-small:
	$(PART) $(PUBLIC)/li-lim $(SETS)/$@ --pattern '^[a-z]+[0-9]{3}$$'
	$(FLEETS) "tests=[$(SETS)/$@]" "{method: auto, time_limit: 5}" dispatch
	$(call keep,robots-and-travel,$@)

li-lim-large:
	$(PART) $(PUBLIC)/li-lim $(SETS)/$@ --pattern _
	$(FLEETS) "tests=[$(SETS)/$@]" "{method: auto, time_limit: 30}" dispatch
	$(call keep,robots-and-travel-by-problem,$@)

batteries:
	$(PART) $(PUBLIC)/batteries $(SETS)/schneider
	$(FLEETS) "tests=[$(SETS)/schneider]" "{method: auto, time_limit: 30}" dispatch
	$(call keep,robots-and-travel,$@)

coalitions:
	$(FLEETS) "tests=[$(PUBLIC)/coalitions]" "{method: auto, time_limit: 5}" "{method: dispatch, time_limit: 5}"
	$(call keep,by-problem,$@)

fleet-scale:
	python benchmarks/fleets.py scale

# These two need `pip install pyvrp`.
BESIDE_PYVRP = "{method: auto, time_limit: 10}" '{name: "PyVRP, 20 s", method: "routing_peers:with_pyvrp", time_limit: 20}'

pyvrp-vrplib:
	$(FLEETS) "tests=[$(PUBLIC)/vrplib]" $(BESIDE_PYVRP)
	$(call keep,by-problem,$@)

pyvrp-li-lim:
	$(PART) $(PUBLIC)/li-lim $(SETS)/li-lim-travel --travel-alone
	$(FLEETS) "tests=[$(SETS)/li-lim-travel]" data.split=[0,0,1] $(BESIDE_PYVRP)
	$(call keep,by-problem,$@)
