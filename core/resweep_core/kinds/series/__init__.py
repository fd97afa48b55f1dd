"""What the kinds that map an input series to a target series have in common."""
