# The CMI solutions' networks as their authors published them. Layers are [width, kernel].
second:
  folds: 10
  epochs: 50
  learning_rate: 1e-3
  head: {_target_: dense_classes, widths: [512, 256], dropout: [0.5, 0.3]}

# Channels: acceleration; 6D rotation with angular velocity; linear acceleration.
base:
  imu: &base_imu
    _target_: stems
    groups: [[0, 3], [3, 12], [12, 15]]
    stem: [[64, 1], [128, 3], [256, 5]]
    merge: [[256, 3]]
    dropout: 0.3
    standardize: false
  acc: {<<: *base_imu, groups: [[0, 3]]}
  tof: &base_tof
    _target_: grid_stems
    side: 8
    grid: [[16, 1], [32, 3], [64, 5]]
    grid_dropout: 0.3
    stem: [[128, 3], [256, 5]]
    merge: [[32, 3]]
    dropout: 0.3
simple:
  imu: &simple_imu {<<: *base_imu, stem: [[256, 3]], merge: [[256, 5]]}
  acc: {<<: *simple_imu, groups: [[0, 3]]}
  tof: {<<: *base_tof, stem: [[256, 3]], merge: [[32, 5]]}
deep:
  imu: &deep_imu {<<: *base_imu, stem: [[128, 3], [128, 3], [128, 3], [128, 3]], merge: [[256, 3], [256, 3]], dropout: 0.1}
  acc: {<<: *deep_imu, groups: [[0, 3]]}
  tof: {<<: *base_tof, stem: [[128, 3], [128, 3], [128, 3], [128, 3]], merge: [[128, 3], [32, 3]], dropout: 0.1}

# The 5th place published no sizes, so these are ours.
fifth:
  folds: 5
  epochs: 50
  subject_epochs: 150
  thm: {_target_: stems, stem: [[32, 3]], merge: [[32, 3]], dropout: 0.3}
  context: {_target_: group_context, width: 256, layers: 2, heads: 8}

# The 7th place published no number of epochs or folds.
seventh:
  folds: 5
  epochs: 30
  learning_rate: 1e-3
  warmup: 150
  resample: 512
  steps: 64
  imu: {_target_: sequence_image, name: convnext_base.fb_in22k_ft_in1k, size: [512, 1024], steps: '${..steps}'}
  all: {_target_: sequence_image, name: tf_efficientnet_b5.ns_jft_in1k, size: [512, 1024], steps: '${..steps}'}
