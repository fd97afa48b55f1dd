# A first sweep: tune a reservoir with a FORCE readout on NARMA10, discarding the poor candidates early.
name: first-sweep
experiment:
  kind: narma
  train_steps: 20000
  reservoir: {units: 100, density: 0.2}
  readout: {method: force}
space:
  reservoir.spectral_radius: {low: 0.2, high: 1.3}
  reservoir.input_scale: {low: 0.003, high: 1, log: true}
  reservoir.bias_scale: {low: 0.01, high: 1, log: true}
  readout.regularization: {low: 1e-8, high: 1, log: true}
search:
  sampler: gp
  candidates: 64
  rounds: 2
seeds: 2
