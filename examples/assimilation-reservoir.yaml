# Does a trained reservoir filter as well as the true equations? Three filters, each with both
# forecast models, on Lorenz-63 with 30% of the observations missing.
name: assimilation-reservoir
experiment:
  kind: assimilation
  system: lorenz63
  missing: 0.3
space:
  model: {values: [equations, reservoir]}
  filter.method: {values: [sir, merging, enkf]}
search: {sampler: grid}
seeds: 9
aggregate: median
