"""The short names of the built-in postprocessors."""

POSTPROCESSORS = {
    "blend": "framework.steps.blend.Blend",
    "route": "framework.steps.route.Route",
    "relabel": "framework.steps.relabel.Relabel",
    "online_assign": "framework.steps.online.OnlineAssign",
    "ramp": "framework.steps.online.Ramp",
    "repeat": "framework.steps.repeat.Repeat",
}
