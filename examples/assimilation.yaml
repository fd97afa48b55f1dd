# Tune a particle filter of 100 members on Lorenz-63. The published tuning has an error of 0.38.
# Too little jitter is best until the filter loses the truth. The mean over several seeds counts
# those losses; a median would hide them.
name: assimilation
experiment:
  kind: assimilation
  system: lorenz63
  filter: {method: sir, particles: 100}
space:
  filter.jitter: {low: 0.1, high: 10, log: true}
  filter.ess_threshold: {low: 0.02, high: 1}
search: {sampler: gp, candidates: 24, rounds: 2}
seeds: 5
