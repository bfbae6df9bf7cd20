_target_: catboost
views: null
features: []
rounds: 300
learning_rate: 0.05
patience: null
class_weight: null
categorical: []
params:
  depth: 6
  l2_leaf_reg: 3.0
