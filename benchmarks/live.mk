.PHONY: hospital-days live-backlog known-days

hospital-days:
	$(SCRIPT)/live.py hospital

live-backlog:
	$(SCRIPT)/live.py backlog

known-days:
	$(SCRIPT)/live.py known
