# @package _global_
# CMI, 5th place: a transformer across a subject's sequences, trusted more as the history grows.
defaults:
  - /cmi/common
  - /cmi/fifth

cv:
  folds: ${size.fifth.folds}
