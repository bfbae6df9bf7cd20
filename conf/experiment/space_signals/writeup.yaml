# @package _global_
# The published recipe: a CNN on the image, boosting on the spectrum, their blend, and a refit on all rows.
defaults:
  - /competition: space_signals
  - /member/space_signals@members.cnn: cnn
  - /member/space_signals@members.spectrum: boosting

postprocess:
  blend: {_target_: blend, weights: null}

cv:
  refit: true
