"""Workers on a Ray cluster. This package needs Linux and `resweep[cluster]`."""
