"""The results of the papers that the methods come from."""
