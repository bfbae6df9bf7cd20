"""Composing configs with Hydra. Nothing that predicts imports this package."""
