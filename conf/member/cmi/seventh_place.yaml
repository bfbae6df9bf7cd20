_target_: sequence_network
encoders: ???
heads:
  behavior: {_target_: stretched_classes, loss_weight: 0.5}
  scored: {_target_: multiclass}
  gesture: {_target_: multiclass, loss_weight: 0.5}
  orientation: {_target_: multiclass, loss_weight: 0.5}
pooling: {_target_: with_timeline, timeline: behavior, steps: '${size.seventh.steps}'}
augment:
  - {_target_: random_tail, ranges: [[70, 200], [120, 700]]}
  - {_target_: window_slice, share: 0.9}
  - {_target_: resample, steps: '${size.seventh.resample}'}
  - {_target_: time_warp, sigma: 0.1}
  - {_target_: magnitude_warp, channels: [0, 36], sigma: 0.1}
  - {_target_: scale, sigma: 0.1}
  - {_target_: jitter, channels: [0, 36], sigma: 0.03}
  - {_target_: drop_channels, channels: [3, 21], probability: 0.2} # all that comes from the rotation
  - {_target_: sequence_mixup, alpha: 0.4, within: orientation}
tta:
  - {_target_: last_steps, steps: 140}
  - {_target_: resample, steps: '${size.seventh.resample}'}
epochs: ${size.seventh.epochs}
batch_size: 32
optimizer: adamw
learning_rate: ${size.seventh.learning_rate}
weight_decay: 1e-4
schedule: cosine
warmup: ${size.seventh.warmup}
ema: 0.99
