# NARMA10 against three sizes and two topologies, each tuned for itself on the same seeds.
name: narma-sizes
experiment:
  kind: narma
  train_steps: 2000
compare:
  reservoir.units: [50, 100, 200]
  reservoir.topology: [random, ring]
space: auto
