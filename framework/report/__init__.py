"""What a run shows: on the terminal, and as a page."""
