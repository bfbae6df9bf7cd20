"""Experiments, their jobs, and the folder that stores them."""
