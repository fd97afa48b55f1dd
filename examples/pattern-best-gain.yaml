# The gain that draws a triggered pattern best, for each of three noise levels.
name: pattern-best-gain
experiment:
  kind: pattern
  task: triggered
compare:
  noise_var: [0, 0.5, 1]
space:
  reservoir.gain: {values: [0.6, 0.9, 1.2, 1.5, 1.8, 2.4]}
seeds: 5
