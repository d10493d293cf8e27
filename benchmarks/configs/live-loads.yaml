title: Other loads and fleets
simulate: true
data: {seed: 2027, split: [0, 0, 1]}
tests:
  half the load: {data: {problems: ["arrivals:108x6"], size: 20}}
  twice the load: {data: {problems: ["arrivals:432x6"], size: 6}}
  four times the fleet: {data: {problems: ["arrivals:864x24"], size: 3}}
  varied days: {data: {problems: [varied-arrivals], size: 15}}
baseline: priced
methods: [rule, replan, priced, learned, auto]
