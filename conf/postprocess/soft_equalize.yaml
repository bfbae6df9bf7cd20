# Probabilities re-weighted to known proportions.
defaults:
  - blend
  - _self_

soft_equalize:
  _target_: soft_equalize
  proportions: equal
  group: false
  tolerance: 0
