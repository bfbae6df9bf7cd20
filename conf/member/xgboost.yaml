_target_: xgboost
views: null
features: []
rounds: 300
learning_rate: 0.05
patience: null
class_weight: null
categorical: []
params:
  max_depth: 6
  min_child_weight: 1.0
  colsample_bytree: 1.0
  reg_lambda: 1.0
