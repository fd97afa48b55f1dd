"""What runs on the machines of a cluster. Nothing here sees the database."""
