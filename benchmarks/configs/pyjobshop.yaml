title: Beside PyJobShop
data: {size: 2}
tests:
  15 tasks: {data.problems: ["kinds:crews:15x5"]}
  30 tasks: {data.problems: ["kinds:crews:30x5"]}
  50 tasks: {data.problems: ["kinds:crews:50x5"]}
methods:
  - {method: auto, time_limit: 0.4}
  - {name: "PyJobShop, 10 s", method: "routing_peers:with_pyjobshop", time_limit: 10}
