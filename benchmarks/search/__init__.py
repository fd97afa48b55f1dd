"""How good a model the search finds, and how soon."""
