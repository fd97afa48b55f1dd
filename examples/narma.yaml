# The best ridge reservoir of 200 units for NARMA10 from 2,000 steps, with no ranges to choose.
name: narma
experiment:
  kind: narma
  train_steps: 2000
  reservoir: {units: 200}
space: auto
