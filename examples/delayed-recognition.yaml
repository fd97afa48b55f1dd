# Two hidden neurons learn to keep two cues in mind, and to answer with their NAND when asked.
# The sweep looks for the learning rates at which they learn it soonest and hold it longest.
name: delayed-recognition
experiment:
  kind: delayed_recognition
  function: nand
  hidden_units: 2
space:
  eta_hidden: {low: 0.03, high: 3, log: true}
  eta_output: {low: 0.3, high: 10, log: true}
search:
  sampler: gp
  candidates: 32
  rounds: 1
seeds: 3
