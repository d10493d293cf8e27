shops:
	$(EVALUATE)
	$(call keep,by-test-set,shops)
	$(call keep,by-test,shops-in-full)
	cp $(RUNS)/$@/report/gap-against-time.png docs/img/shops.png

teams:
	$(EVALUATE) "tests=[$(PUBLIC)/heteromrta,$(PUBLIC)/dcmrta]"
	$(call keep,by-test-set,teams)
	$(call keep,by-test,teams-in-full)

standard:
	$(EVALUATE)
	$(call keep,by-test,standard)

kinds:
	$(EVALUATE)
	$(call keep,by-test,kinds)

# The last three need `pip install pyvrp pyjobshop`. PyJobShop keeps its own time, so give it a machine that is idle.
cp-sat or-tools pyvrp pyjobshop:
	$(EVALUATE) benchmarks/configs/peers.yaml benchmarks/configs/$@.yaml
	$(call keep,$(if $(filter cp-sat,$@),results,by-test),$@)

live:
	$(EVALUATE)
	$(call keep,paired,live)
	$(call keep,results,live-times)

live-noise:
	$(EVALUATE)
	$(call keep,paired,live-noise)

live-loads quiet-days unseen-sites:
	$(EVALUATE)
	$(call keep,paired-by-test,$@)

dispatcher-seeds:
	magnet train experiments/dispatcher.yaml seeds=3 output=$(RUNS)/dispatcher report=false wandb.mode=disabled
	$(EVALUATE) "{name: dispatcher, model: $(RUNS)/dispatcher}"
	$(call keep,results,dispatcher-seeds)
