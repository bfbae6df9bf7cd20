defaults:
  - /member/network@_here_

encoders:
  image: {_target_: small_cnn, widths: [32, 64, 128], depth: 2}
heads:
  label: {_target_: multiclass, dropout: 0.3, class_weight: balanced}
augment:
  - {_target_: rotate90, per_row: false}
  - {_target_: mirror, per_row: false}
  - {_target_: shift, pixels: 3, per_row: false}
tta:
  - {_target_: rotate90}
epochs: 30
schedule: one_cycle
learning_rate: 3e-3
weight_decay: 1e-4
