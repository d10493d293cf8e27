# The python of an environment with RL4CO. Keep it apart from ours, since its `lightning` clashes with `pytorch_lightning`.
RL4CO ?= rl4co/bin/python
ATTENTION = python benchmarks/attention.py
PEER = $(RL4CO) benchmarks/rl4co_race.py train --rate 1e-3

environment:
	$(ATTENTION) steps $(RL4CO)
	$(ATTENTION) share

race-tours:
	$(ATTENTION) train tours $(RUNS)/attention-longer benchmarks/configs/attention-tours.yaml --every 60
	$(PEER) tours --policy am-64 --batch 32 > $(RUNS)/rl4co-tours.csv
	$(ATTENTION) race tours $(RUNS)/attention-longer/curve.csv $(RUNS)/rl4co-tours.csv

race-shop:
	$(ATTENTION) train shop $(RUNS)/attention-shop benchmarks/configs/attention-shop.yaml --every 10
	$(PEER) shop --policy l2d --batch 8 > $(RUNS)/rl4co-shop.csv
	$(ATTENTION) race shop $(RUNS)/attention-shop/curve.csv $(RUNS)/rl4co-shop.csv

# experiments/attention.yaml as it stands.
attention-quick:
	$(ATTENTION) train tours $(RUNS)/attention-tours
	$(ATTENTION) race tours $(RUNS)/attention-tours/curve.csv --name $@

# After attention-quick and race-shop, whose runs it scores.
attention-public:
	magnet train experiments/attention-ppo.yaml trainer.max_epochs=1 output=$(RUNS)/attention-teams wandb.mode=disabled
	$(EVALUATE) "tests=[$(PUBLIC)/fjsp,$(PUBLIC)/job-shop,$(PUBLIC)/heteromrta,$(PUBLIC)/dcmrta]" \
	    "{name: attention on tours, method: learned, model: $(RUNS)/attention-tours}" \
	    "{name: attention on shops, method: learned, model: $(RUNS)/attention-shop}" \
	    "{name: attention on teams, method: learned, model: $(RUNS)/attention-teams}" \
	    "{name: schedulenet-plus, method: learned}" dispatch
	$(call keep,by-test-set,attention-public)
