"""The kinds of experiment, each with its fields in the spec and its trial."""
