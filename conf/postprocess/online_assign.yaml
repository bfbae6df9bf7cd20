# Labels under a capacity per group, each from the rows before it only.
defaults:
  - blend
  - _self_

online_assign:
  _target_: online_assign
  capacity: learn
