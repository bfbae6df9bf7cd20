# Probabilities given a capacity per group.
defaults:
  - blend
  - _self_

marginals:
  _target_: marginals
  capacity: 1
  group: true
  proportions: null
  overflow: raise
  pin_training: false
