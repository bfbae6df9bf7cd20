"""Complicated Outer-Space Signals, from Indonesia's IOAI 2026 team selection."""

from framework.plugins import Demo, Plugin

plugin = Plugin(
    components={
        "competition": {"space_signals": "competitions.space_signals.competition.SpaceSignals"},
        "adapter": {
            "suit_colour": "competitions.space_signals.images.SuitColour",
            "median_filter": "competitions.space_signals.images.MedianFilter",
        },
    },
    demo=Demo("space_signals/fast", "competitions.space_signals.generator.generate"),
)
