"""Any competition, from its files alone."""

from framework.plugins import Command, Plugin

plugin = Plugin(
    components={"planner": {"auto": "competitions.auto.planner.Auto"}},
    commands={"inspect": Command("competitions.auto.inspect", "say what a folder of competition files holds")},
)
