title: Overruns and failures
simulate: true
overrun: 0.15
failure_rate: 0.0005
data: {problems: [arrivals], seed: 2027, size: 30, split: [0, 0, 1]}
baseline: priced
methods: [rule, replan, priced, learned, auto]
