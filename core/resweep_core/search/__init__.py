"""The search: which candidates to train next, and how far. A pure function of the history."""
