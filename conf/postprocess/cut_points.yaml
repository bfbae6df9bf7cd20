# Cuts values or ordered classes into grades for the metric.
defaults:
  - blend
  - _self_

cut_points:
  _target_: cut_points
