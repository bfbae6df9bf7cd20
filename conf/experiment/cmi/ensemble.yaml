# @package _global_
# CMI: the 2nd, 5th and 7th places blended over the 102 classes, then assigned.
defaults:
  - /cmi/common
  - /cmi/second
  - /cmi/fifth
  - /cmi/seventh
  - _self_
  - /cmi/no_repeats

cv:
  folds: ${size.fifth.folds}
stream:
  pseudo_labels: assignment

postprocess:
  fifth_102: {_target_: relabel, inputs: [fifth], target: composite}
  blend: {_target_: blend, inputs: [second, fifth_102, seventh_102], objective: loss}
