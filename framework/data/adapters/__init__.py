"""Adapters that turn columns or files into views."""
