"""The `classification` kind: one label for each whole series."""
