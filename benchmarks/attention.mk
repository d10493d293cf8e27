# The python of an environment with RL4CO. Keep it apart from ours, since its `lightning` clashes with `pytorch_lightning`.
RL4CO ?= rl4co/bin/python
ATTENTION = python benchmarks/attention.py
PEER = $(RL4CO) benchmarks/rl4co_race.py train --rate 1e-3

environment:
	$(ATTENTION) steps $(RL4CO)
	$(ATTENTION) share

race-tours:
	$(ATTENTION) train tours $(RUNS)/attention-tours
	$(PEER) tours --policy am-64 --batch 32 > $(RUNS)/rl4co-tours.csv
	$(ATTENTION) race tours $(RUNS)/attention-tours/curve.csv $(RUNS)/rl4co-tours.csv

race-shop:
	$(ATTENTION) train shop $(RUNS)/attention-shop benchmarks/configs/attention-shop.yaml --every 15
	$(PEER) shop --policy l2d --batch 8 > $(RUNS)/rl4co-shop.csv
	$(ATTENTION) race shop $(RUNS)/attention-shop/curve.csv $(RUNS)/rl4co-shop.csv
