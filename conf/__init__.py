"""Hydra configs, installed as `framework.conf`."""
