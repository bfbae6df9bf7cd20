# @package _global_
# CMI, 7th place: sequences as images for timm backbones, with class quotas per subject.
defaults:
  - /cmi/common
  - /cmi/seventh

cv:
  folds: ${size.seventh.folds}

postprocess:
  # The author's quotas, only scored: 8, 6 or 2 of a gesture per subject.
  by_subject: {_target_: online_assign, inputs: [seventh], capacity: learn}
  # Two of a gesture per subject and orientation, which is one per opening.
  by_orientation: {_target_: online_assign, inputs: [seventh_102], capacity: learn}
  answer: {_target_: relabel, target: gesture}
