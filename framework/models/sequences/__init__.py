"""Encoders, fusions and heads for padded sequences."""
