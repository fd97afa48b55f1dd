# The error of a triggered pattern against the gain, at three noise levels, with 10,000 episodes
# a point. It takes several minutes; with `episodes: 16` it takes seconds.
name: pattern-gain-noise
experiment:
  kind: pattern
  task: triggered
  episodes: 10000
space:
  reservoir.gain: {values: [0.6, 0.9, 1.2, 1.5, 1.8, 2.4]}
  noise_var: {values: [0, 0.5, 1]}
search: {sampler: grid}
seeds: 1
