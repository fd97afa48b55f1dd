"""Running trials: what is requested, how requests are batched, and time slices."""
