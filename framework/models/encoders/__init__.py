"""Encoders: one view in, features out."""
