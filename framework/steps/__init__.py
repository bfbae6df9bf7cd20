"""Postprocessors as steps of an experiment."""
