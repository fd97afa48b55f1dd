"""Alembic migrations, applied whenever a database is opened."""
