# @package _global_
# The 18th-place solution by Moro and taksai, with the floor model that they lacked.
defaults:
  - /competition: indoor

leak: true # whether a path may use the training paths recorded just before and after it
bssids: 32768 # the vocabulary of the ranking network, shared by all sites

members:
  floor: {_target_: floor_vote, task: scans, partition: site}
  matrix_trees:
    _target_: lightgbm
    task: scans
    partition: site
    features: [{_target_: rssi_matrix, output: rssi}]
    views: [rssi]
    rounds: 200
    learning_rate: 0.08
    params: {feature_fraction: 0.1, max_bin: 31}
  matrix_mlp:
    _target_: network
    task: scans
    partition: site
    features: [{_target_: rssi_matrix, output: rssi}]
    encoders:
      rssi: {_target_: mlp, widths: [256, 128], dropout: 0.0}
    heads:
      position: {_target_: regression, error: l1}
    epochs: 30
    batch_size: 128
    learning_rate: 3e-3
  ranking_mlp:
    _target_: network
    task: scans
    features: [{_target_: bssid_ranking, output: ranking, most: "${bssids}"}]
    encoders:
      ranking: {_target_: ranking, vocabulary: "${bssids}"}
    heads:
      position: {_target_: regression, error: l1}
    epochs: 40
    batch_size: 128
    learning_rate: 5e-3
  dead_reckoning: {_target_: dead_reckoning, task: legs} # only a baseline
  summary_mlp:
    _target_: network
    task: legs
    encoders:
      summary: {_target_: mlp, widths: [128, 256, 128, 64], dropout: 0.0, batch_norm: false}
    heads:
      displacement: {_target_: regression, error: l1}
    epochs: 40
    learning_rate: 3e-3
    weight_decay: 0.3
  samples_cnn:
    _target_: network
    task: legs
    encoders:
      samples: {_target_: strided_cnn, channels: [32, 64, 128, 256, 512], kernels: [5, 5, 3, 3, 2], standardize: false}
    heads:
      displacement: {_target_: regression, error: l1}
    epochs: 20
    learning_rate: 2e-3

parts:
  leak: {_target_: time_leak, enabled: "${leak}"}
  smooth: {_target_: cost_minimisation}
  snap_2: {_target_: snap_to_grid, by: [site, floor], threshold: 2}
  snap_3: {_target_: snap_to_grid, by: [site, floor], threshold: 3}
  snap_4: {_target_: snap_to_grid, by: [site, floor], threshold: 4}
  one_pass:
    - {_target_: repeat, times: 5, steps: ["${parts.leak}", "${parts.smooth}", "${parts.snap_2}"]}
    - {_target_: repeat, times: 5, steps: ["${parts.leak}", "${parts.smooth}", "${parts.snap_3}"]}
    - {_target_: repeat, times: 10, steps: ["${parts.leak}", "${parts.smooth}", "${parts.snap_4}"]}
    - ${parts.leak}

postprocess:
  positions: {_target_: blend, inputs: [matrix_trees, matrix_mlp, ranking_mlp]}
  displacement: {_target_: blend, inputs: [summary_mlp, samples_cnn]}
  wifi: {_target_: scans_to_waypoints, inputs: [positions, floor]}

  # The first round in parts, to show what each gains.
  leaked: ${parts.leak}
  smoothed: {_target_: cost_minimisation, inputs: [leaked, displacement]}
  snapped: ${parts.snap_2}

  first_pass: {_target_: repeat, inputs: [wifi, displacement], steps: "${parts.one_pass}"}

  # Two other ensembles take the same first pass, and the second pass starts from the mean of the three.
  fixed_positions: {_target_: blend, inputs: [matrix_trees, matrix_mlp, ranking_mlp], weights: [1, 3, 3]}
  fixed_wifi: {_target_: scans_to_waypoints, inputs: [fixed_positions, floor]}
  fixed_pass: {_target_: repeat, inputs: [fixed_wifi, displacement], steps: "${parts.one_pass}"}
  ranking_wifi: {_target_: scans_to_waypoints, inputs: [ranking_mlp, floor]}
  ranking_pass: {_target_: repeat, inputs: [ranking_wifi, displacement], steps: "${parts.one_pass}"}
  passes: {_target_: blend, inputs: [first_pass, fixed_pass, ranking_pass], weights: [1, 1, 1]}
  second_pass: {_target_: repeat, inputs: [passes, displacement], steps: "${parts.one_pass}"}
