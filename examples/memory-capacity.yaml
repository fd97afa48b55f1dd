# How many past inputs can 100 units give back? The bound is 100.
name: memory-capacity
experiment:
  kind: memory_capacity
  reservoir: {units: 100}
space: auto
