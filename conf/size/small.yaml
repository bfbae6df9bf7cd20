# @package _global_
# The same CMI recipes with networks that train on a CPU in seconds. Nothing is downloaded.
hardware:
  precision: fp32 # at these widths, bf16 costs more in conversions than it saves

size:
  second:
    folds: 2
    epochs: 15
    learning_rate: 1e-2
    head: {_target_: dense_classes, widths: [128], dropout: [0.1]}

  base:
    imu: &base_imu
      _target_: stems
      groups: [[0, 3], [3, 12], [12, 15]]
      stem: [[16, 3]]
      merge: [[48, 5]]
      dropout: 0.0
      standardize: false
    acc: {<<: *base_imu, groups: [[0, 3]], stem: []}
    tof: &base_tof
      _target_: grid_stems
      side: 8
      grid: [[8, 3]]
      grid_dropout: 0.0
      stem: []
      merge: [[16, 3]]
      dropout: 0.0
      shrink: 2
      stride: 4
  simple:
    imu: &simple_imu {<<: *base_imu, stem: [[16, 5]], merge: [[48, 3]]}
    acc: {<<: *simple_imu, groups: [[0, 3]], stem: []}
    tof: {<<: *base_tof, stride: 8}
  deep:
    imu: &deep_imu {<<: *base_imu, merge: [[48, 3], [48, 3]]}
    acc: {<<: *deep_imu, groups: [[0, 3]], stem: []}
    tof: {<<: *base_tof, merge: [[16, 3], [16, 3]], stride: 8}

  fifth:
    folds: 2
    epochs: 15
    subject_epochs: 30
    thm: {_target_: stems, stem: [], merge: [[8, 3]], dropout: 0.0}
    context: {_target_: group_context, width: 32, layers: 1, heads: 4}

  seventh:
    folds: 2
    epochs: 15
    learning_rate: 4e-3
    warmup: 30
    resample: 64
    steps: 16
    imu: {_target_: sequence_image, name: test_resnet, pretrained: false, size: [64, 36], steps: '${..steps}'}
    all: {_target_: sequence_image, name: test_resnet, pretrained: false, size: [64, 128], steps: '${..steps}'}
