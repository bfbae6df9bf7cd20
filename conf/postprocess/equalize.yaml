# Labels in known proportions.
defaults:
  - blend
  - _self_

equalize:
  _target_: equalize
  proportions: equal
  group: false
  tolerance: 0
