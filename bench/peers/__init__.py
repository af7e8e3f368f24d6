"""The peers' versions of the workloads. This package runs in the peers' environment.

Each peer's module has a class `Peer`: making one starts the system, `close` ends it, and every other method is a
workload, or prepares one. Outputs are files named `part-*` in a folder that the workload makes.
"""
