# Discard and repeat: find a network that draws a sine on a trigger, starting from a wide space.
# Candidates whose episodes do not synchronise are discarded after every stage.
name: pattern
experiment:
  kind: pattern
  task: triggered
space:
  reservoir.gain: {low: 0.3, high: 3}
  reservoir.input_scale: {low: 0.1, high: 10, log: true}
  reservoir.feedback_scale: {low: 0.03, high: 10, log: true}
  readout.regularization: {low: 1e-3, high: 1000, log: true}
search:
  sampler: gp
  candidates: 32
  rounds: 3
  discard:
    require: {sync_error: {max: 0.1}}
seeds: 2
