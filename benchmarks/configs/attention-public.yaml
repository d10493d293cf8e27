# The rules in attention.mk add the test sets, and the runs of `attention`.
title: attention on public problems
family: scheduling
add_baselines: false
clock: cpu
