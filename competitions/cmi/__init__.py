"""CMI: Detect Behavior with Sensor Data (Kaggle, 2025)."""

from framework.plugins import Demo, Plugin

plugin = Plugin(
    components={
        "competition": {"cmi": "competitions.cmi.competition.CMI"},
        "metric": {"cmi_f1": "competitions.cmi.metric.HierarchicalF1"},
    },
    demo=Demo("cmi/second_place_base", "competitions.cmi.generator.generate", ["size=small"]),
)
