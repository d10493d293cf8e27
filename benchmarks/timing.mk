relocate:
	python benchmarks/relocate.py

line_graph reading:
	python benchmarks/$@.py --cpu-time

scheduling-scale:
	python benchmarks/scheduling_scale.py --cpu-time scale

steadiness:
	python benchmarks/replanning.py --cpu-time steadiness --count 12 --repeats 4

training-step:
	python benchmarks/training.py step magnet-gprgnn magnet-fagcn dot-gprgnn concat-gprgnn glan magnet-plus schedulenet-plus --steps 5

batch-size:
	python benchmarks/training.py batch-size --steps 2

cold-start:
	OMP_NUM_THREADS= python benchmarks/commands.py cold-start
