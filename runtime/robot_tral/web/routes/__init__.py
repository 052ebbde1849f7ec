"""The HTTP API. A route's docstring becomes its description in /openapi.json."""
