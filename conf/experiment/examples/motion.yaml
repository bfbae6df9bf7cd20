# @package _global_
# MotionSense phone recordings, one line per step: SE stems, a transformer across a subject's rows, a forest, and quotas.
competition:
  _target_: sequences
  id: sequence_id
  step: step
  group: subject
  target: activity
  views:
    vectors:
      _target_: steps
      columns: [
        gravity.x, gravity.y, gravity.z,
        rotationRate.x, rotationRate.y, rotationRate.z,
        userAcceleration.x, userAcceleration.y, userAcceleration.z,
      ]
    summary: {_target_: summary, source: vectors}

metric: accuracy
seeds: 2

members:
  network:
    _target_: sequence_network
    encoders:
      vectors: {_target_: stems, stem: [[32, 5]], merge: [[48, 7]], standardize: false}
    context: {_target_: group_context, width: 32}
    sampler: {_target_: by_group, groups: 3}
    heads:
      activity: {_target_: multiclass, label_smoothing: 0.1}
    augment:
      - {_target_: window_slice, share: 0.6}
      - {_target_: scale, sigma: 0.1}
      - {_target_: rotate_vectors, degrees: [15, 50, 15], per_group: true} # the phone sits otherwise in each pocket
    epochs: 120
    learning_rate: 5e-3
    weight_decay: 0.05
  forest:
    _target_: sklearn
    features: [{_target_: group_scaling, view: summary, output: relative}]
    views: [summary, relative]
    estimator: {_target_: sklearn.ensemble.ExtraTreesClassifier, n_estimators: 300}
    floor: 1e-3

postprocess:
  blend: {_target_: blend, calibrate: true, objective: loss}
  assign: {_target_: assign, capacity: 8}

cv:
  folds: 4
hardware:
  precision: fp32
