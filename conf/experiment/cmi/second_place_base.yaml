# @package _global_
# CMI, 2nd place with its base depth only, at a third of the cost.
defaults:
  - /cmi/common
  - /cmi/second_base
  - /cmi/no_repeats

cv:
  folds: ${size.second.folds}
stream:
  pseudo_labels: assignment
