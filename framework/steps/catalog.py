"""The short names of the built-in postprocessors."""

POSTPROCESSORS = {
    "blend": "framework.steps.blend.Blend",
    "route": "framework.steps.route.Route",
    "repeat": "framework.steps.repeat.Repeat",
}
