"""The built-in competition plugins."""
