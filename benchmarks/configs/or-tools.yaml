title: Beside OR-Tools routing
data: {size: 2}
tests: ["tours:50x5", "tours:150x5"]
methods:
  - {method: auto, time_limit: 2.5}
  - {method: auto, time_limit: 5}
  - {name: "OR-Tools, 5 s", method: "routing_peers:with_or_tools", time_limit: 5}
