"""Trial requests, their batching into jobs, and running a job in time slices."""
