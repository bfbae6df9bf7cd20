"""Derived views, in-fold feature steps and augmentations."""
