_target_: sklearn
views: [spectrum]
estimator:
  _target_: sklearn.ensemble.HistGradientBoostingClassifier
  max_iter: 300
  learning_rate: 0.05
  class_weight: balanced
