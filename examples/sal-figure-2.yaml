# Yoshioka, Matsuki and Shibata, Fig. 2: a reservoir scaled to a radius, against one that SAL
# grows from almost nothing to the same value as its target sensitivity.
name: sal-figure-2
experiment:
  kind: narma
  washout: 0
  train_steps: 50000
  validation_steps: 3000
  test_steps: 3000
  normalize: false
  reservoir:
    units: 200
    density: 0.2
    spectral_radius: 1e-10
    input_scale: 0.5
    feedback_scale: 0.5
    bias_scale: 0
  readout: {method: force, rate: 0.4, regularization: 1.5, intercept: false}
space:
  - reservoir.spectral_radius: {values: [1e-10, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2]}
  - sal.target: {values: [1e-10, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2]}
search: {sampler: grid}
objective: summed_error
seeds: 10
aggregate: median
confirm: null
