"""The short names of the built-in postprocessors."""

POSTPROCESSORS = {
    "blend": "framework.steps.blend.Blend",
    "hill_climb": "framework.steps.hill_climb.HillClimb",
    "stacking": "framework.steps.calibration.Stacking",
    "temperature": "framework.steps.calibration.Temperature",
    "thresholds": "framework.steps.calibration.Thresholds",
    "cut_points": "framework.steps.calibration.CutPoints",
    "assign": "framework.steps.constraints.Assign",
    "marginals": "framework.steps.constraints.Marginals",
    "equalize": "framework.steps.constraints.Equalize",
    "soft_equalize": "framework.steps.constraints.SoftEqualize",
    "find_constraints": "framework.steps.discovery.FindConstraints",
    "route": "framework.steps.route.Route",
    "relabel": "framework.steps.relabel.Relabel",
    "online_assign": "framework.steps.online.OnlineAssign",
    "ramp": "framework.steps.online.Ramp",
    "repeat": "framework.steps.repeat.Repeat",
    "cost_minimisation": "framework.steps.paths.CostMinimisation",
    "snap_to_grid": "framework.steps.paths.SnapToGrid",
}
