"""Everything that touches SQL. The same code serves SQLite and PostgreSQL."""
