"""The cost of a trial, of scheduling and of starting, beside the peers."""
