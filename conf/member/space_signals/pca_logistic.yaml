_target_: sklearn
views: [image]
estimator:
  - {_target_: sklearn.decomposition.PCA, n_components: 100}
  - {_target_: sklearn.linear_model.LogisticRegression, max_iter: 2000}
