title: The dispatcher, trained with three seeds
simulate: true
data: {problems: [arrivals], seed: 2027, size: 20, split: [0, 0, 1], solver: none}
measures: [dropped_value]
methods: [rule]
