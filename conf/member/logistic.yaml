_target_: sklearn
views: null
features: []
estimator:
  - _target_: sklearn.preprocessing.StandardScaler
  - _target_: sklearn.linear_model.LogisticRegression
    C: 1.0
    max_iter: 1000
