"""Finds features that help a boosted model, and gives them as ordinary feature steps."""

from framework.features.search.searching import search_features

__all__ = ["search_features"]
