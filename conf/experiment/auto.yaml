# @package _global_
# Whatever is `auto` is inferred from the files. Set any of it to overrule the guess.
budget_s: 240
constraints: suggest # or auto, to apply those that hold and help

planner:
  _target_: auto
  budget_s: ${budget_s}
  constraints: ${constraints}
  pretrained: true
  text: [] # columns to read as text, as categories, or not at all
  categorical: []
  ignore: []
  folders: [] # where the training rows' images or sounds lie, then the test's, if that is in doubt

competition:
  _target_: auto
  train_file: auto
  test_file: auto
  sample_file: auto
  labels_file: auto
  extra_file: auto # an original data set, whose rows train but are never scored; null for none
  id: auto
  step: auto
  target: auto
  kind: auto
  separator: auto
  positive: null # this and the next two are settled from the files, as in any experiment
  classes: null
  id_parts: null
  group: auto
  time: null
  query: null
  weight: null
  metadata: []
  also_features: []
  views: auto

cv:
  folds: auto
  refit: auto
