"""How quickly the server and the dashboard answer."""
