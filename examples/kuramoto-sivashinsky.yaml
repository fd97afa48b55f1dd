# Local reservoirs follow a chaotic field of 128 points. The score is in Lyapunov times.
name: kuramoto-sivashinsky
experiment:
  kind: forecast
  data: {system: kuramoto_sivashinsky}
  washout: 20
  train_steps: 600
  validation_steps: 1200
  test_steps: 1200
  free_run: 600
  reservoir: {units: 600, topology: ring, local: {neighbours: 4}}
space: auto
