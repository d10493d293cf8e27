title: Beside PyVRP
tests: ["time-windows:100x25", "time-windows:400x100"]
methods:
  - {method: auto, time_limit: 2.5}
  - {method: auto, time_limit: 5}
  - {name: "PyVRP, 5 s", method: "routing_peers:with_pyvrp", time_limit: 5}
