"""Users' series: reading files, and choosing what a model is given."""
