# A linear model over the members, in place of their blend.
blend: null
stacking:
  _target_: stacking
  penalty: 10.0
