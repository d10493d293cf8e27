# Measures the figures of the docs again. From the project's root, with its environment active:
#
#     make -f benchmarks/Makefile live
#     python docs/tables.py
#
# Each rule leaves its tables in benchmarks/results/. The rules are in the .mk files beside this one.

RUNS ?= runs/benchmarks
# A folder of the public problems that have no address to be fetched from.
PUBLIC ?= $(MAGNET_PUBLIC_DATA)

export MAGNET_RESULTS := benchmarks/results
export OMP_NUM_THREADS := 1
export PYTHONPATH := benchmarks$(if $(PYTHONPATH),:$(PYTHONPATH))

# In the rule NAME, $(EVALUATE) runs benchmarks/configs/NAME.yaml, and $(call keep,TABLE,RESULT) stores a table of its report.
EVALUATE = magnet evaluate benchmarks/configs/$@.yaml output=$(RUNS)/$@ wandb.mode=disabled
keep = cp $(RUNS)/$@/report/$(1).csv $(MAGNET_RESULTS)/$(2).csv

.PHONY: help
help:
	@sed -n 's/^\([a-z0-9_ -]*\):.*/\1/p' benchmarks/*.mk

include $(wildcard benchmarks/*.mk)
