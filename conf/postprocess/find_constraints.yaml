# Reports the capacities and proportions that the training labels keep.
defaults:
  - blend
  - _self_

find_constraints:
  _target_: find_constraints
  use_best: false
  group: true
  test_size: null
