hospital-days:
	python benchmarks/live.py hospital

live-backlog:
	python benchmarks/live.py backlog

known-days:
	python benchmarks/live.py known
