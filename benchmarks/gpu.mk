# These need a GPU. Each process has the eight cores that experiments/gpus/attention.yaml expects for a rank.
gpu-steps gpu-large gpu-solving:
	OMP_NUM_THREADS=8 python benchmarks/gpu.py $(@:gpu-%=%)
