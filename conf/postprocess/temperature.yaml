# Calibrates class probabilities.
defaults:
  - blend
  - _self_

temperature:
  _target_: temperature
  temperature: null
