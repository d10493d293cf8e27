human-routes:
	python benchmarks/human_routes.py $(PUBLIC)/human-routes
