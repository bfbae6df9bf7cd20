_target_: lightgbm
views: null
features: []
rounds: 300
learning_rate: 0.05
patience: null
class_weight: null
params:
  num_leaves: 31
  min_data_in_leaf: 20
  feature_fraction: 1.0
  lambda_l2: 0.0
