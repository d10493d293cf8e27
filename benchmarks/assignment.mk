assignment:
	$(EVALUATE)
	$(call keep,results,$@)
	cp $(RUNS)/$@/report/gap-against-time.png docs/img/gap-against-time.png

assignment-kinds assignment-certificates assignment-proofs:
	$(EVALUATE)
	$(call keep,by-test,$@)

# Add SOURCE=FOLDER to use a copy of the files.
unit-cost:
	$(EVALUATE) $(if $(SOURCE),data.source=$(SOURCE))
	$(call keep,results,$@)

assignment-scale:
	python benchmarks/assignment_scale.py
