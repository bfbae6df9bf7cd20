# Blends the members. The other presets start with it, as their steps take one input.
blend:
  _target_: blend
