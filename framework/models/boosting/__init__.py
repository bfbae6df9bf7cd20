"""Gradient-boosted trees. Each library is imported only where it runs, since on macOS some cannot share with torch."""
