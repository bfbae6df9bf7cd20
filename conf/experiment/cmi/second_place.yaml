# @package _global_
# CMI, 2nd place: phase-aware SE networks at three depths, pseudo-labels and no-repeat assignment.
defaults:
  - /cmi/common
  - /cmi/second
  - /cmi/no_repeats

cv:
  folds: ${size.second.folds}
stream:
  pseudo_labels: assignment
