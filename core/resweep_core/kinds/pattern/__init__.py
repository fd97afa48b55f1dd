"""The `pattern` kind: a network in continuous time learns a waveform by FORCE."""
