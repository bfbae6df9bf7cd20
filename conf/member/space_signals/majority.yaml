_target_: sklearn
views: [spectrum]
estimator: {_target_: sklearn.dummy.DummyClassifier}
