"""The pages that a browser loads: the dashboard and the OpenAPI page."""
