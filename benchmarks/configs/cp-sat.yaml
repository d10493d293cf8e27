title: Beside CP-SAT alone
tests: ["standard:200x10"]
data: {size: 6}
methods: [{method: auto, time_limit: 0.5}, {method: auto, time_limit: 5}, {method: cp-sat, time_limit: 5}]
