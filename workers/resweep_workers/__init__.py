"""The worker processes, on this machine or on a Ray cluster. Nothing here sees the database."""
