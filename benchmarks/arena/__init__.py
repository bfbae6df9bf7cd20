"""The arena: `auto` beside its peers, on real data."""
