# The papers' tables and figures in docs/results.md. The studies share their trained runs, in $(RUNS)/models.

SCENARIO ?= $(PUBLIC)/mrc/00374_dur.txt
study = magnet reproduce experiments/paper/$(1).yaml output=$(RUNS)/$@ workers=1 data.workers=1 clock=cpu
# The paper's dataset size, split and time limit. Its grid is thousands of runs, so the quick default's choices are taken
# over, on other problems, with the paper's larger width, its highest learning rate no L1 term and one seed.
PAPERS_SIZES = full=true data.seed=1 model.hidden_size=32 optimizer.learning_rate=0.001 model.l1_weight=0 seed=0
picture = python -c "import sys; from PIL import Image; \
	Image.open(sys.argv[1]).convert('RGB').quantize(64, Image.Quantize.FASTOCTREE).save(sys.argv[2], optimize=True)" \
	$(RUNS)/$@/report/$@.png docs/img/magnet-$@.png

.PHONY: papers table1 table2 table1-full table2-full figure2 figure3 figure4 figure5 losses aggregation
papers: table1 table2 table1-full table2-full figure2 figure3 figure4 figure5 losses aggregation

table1 table2:
	$(call study,$@)
	$(call keep,$@-continuous,paper-$@-continuous)
	$(call keep,$@-discrete,paper-$@-discrete)

table1-full table2-full: %-full: %
	$(call study,$*) $(PAPERS_SIZES) tuned_in=$(RUNS)/$*
	$(call keep,$*-continuous,paper-$@-continuous)
	$(call keep,$*-discrete,paper-$@-discrete)

figure2:
	$(call study,$@)
	$(call keep,final,paper-$@)
	$(picture)

figure3 figure5:
	$(call study,$@)
	$(call keep,gaps,paper-$@)
	$(picture)

figure4:
	$(call study,$@)
	$(call keep,times,paper-$@)
	$(picture)

losses:
	$(call study,$@)
	$(call keep,by-test-set,losses)
	$(call keep,paired,losses-paired)

aggregation:
	$(call study,$@) scenario=$(SCENARIO)
	$(call keep,scenario,merges-scenario)
	$(call keep,unseen,merges-unseen)
	$(call keep,like-robots,merges-like-robots)
