# Labels under a capacity per group.
defaults:
  - blend
  - _self_

assign:
  _target_: assign
  capacity: 1
  group: true
  proportions: null
  overflow: raise
  pin_training: false
