"""Pattern generation: a network in continuous time learns a waveform by FORCE."""
