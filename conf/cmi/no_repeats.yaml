# @package _global_
# A subject records each of the 102 classes once. The step before this one gives their probabilities.
postprocess:
  assignment: {_target_: online_assign, capacity: 1}
  answer: {_target_: relabel, target: gesture}
