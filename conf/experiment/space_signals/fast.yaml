# @package _global_
# Undo the salt and the dark backgrounds first, and a much smaller CNN is enough.
defaults:
  - /competition: space_signals
  - /member@members.cnn: network
  - /member@members.spectrum: lightgbm

competition:
  views:
    symbol: {_target_: restored, source: image}

members:
  cnn:
    encoders:
      symbol: {_target_: small_cnn, widths: [16, 32, 64], depth: 2, stem_stride: 2}
    heads:
      label: {_target_: multiclass, class_weight: balanced}
    augment:
      - {_target_: mirror}
      - {_target_: affine, degrees: 180, zoom: 0.1, shift: 0.05}
    tta: [{_target_: rotate90}, {_target_: mirror}]
    epochs: 24
    schedule: one_cycle
    learning_rate: 5e-3
  spectrum:
    views: [spectrum]
    rounds: 100
    learning_rate: 0.1
    class_weight: balanced
    params: {num_leaves: 8, feature_fraction: 0.3}

postprocess:
  blend: {_target_: blend, objective: loss}
