"""The `direct` method of the `forecast` kind: its task and its trial."""
