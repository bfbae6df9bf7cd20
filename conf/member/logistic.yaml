_target_: sklearn
views: null
features: []
estimator:
  - _target_: sklearn.preprocessing.StandardScaler
  - _target_: sklearn.linear_model.LogisticRegression
    max_iter: 1000
