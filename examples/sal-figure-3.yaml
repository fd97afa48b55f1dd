# Yoshioka, Matsuki and Shibata, Fig. 3: with a target of 1, SAL ends as well from any radius.
name: sal-figure-3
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
  reservoir.spectral_radius: {values: [1e-10, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0]}
  sal: {values: [null, {target: 1.0}]}
search: {sampler: grid}
objective: summed_error
seeds: 10
aggregate: median
confirm: null
