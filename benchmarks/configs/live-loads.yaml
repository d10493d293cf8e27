title: Other loads and fleets
simulate: true
data: {seed: 2027, split: [0, 0, 1]}
tests:
  half the load: {data: {problems: ["arrivals:108x6"], size: 30}}
  twice the load: {data: {problems: ["arrivals:432x6"], size: 8}}
  four times the fleet: {data: {problems: ["arrivals:864x24"], size: 4}}
  varied days: {data: {problems: [varied-arrivals], size: 25}}
baseline: priced
methods: [rule, replan, priced, learned, auto]
