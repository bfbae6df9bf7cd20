# Decides labels for the metric.
defaults:
  - blend
  - _self_

thresholds:
  _target_: thresholds
