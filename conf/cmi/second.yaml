# @package _global_
defaults:
  - second_base
  - second_simple
  - second_deep

postprocess:
  second: {_target_: blend, inputs: [base, simple, deep], weights: [1, 1, 1]}
