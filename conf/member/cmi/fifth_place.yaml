# The write-up leaves the encoder open, so this is the 2nd place's, for the 18 gestures.
_target_: sequence_network
encoders:
  imu: ${size.base.imu}
heads:
  phase: {_target_: step_classes}
  gesture: ${size.second.head}
pooling: {_target_: phase_attention, phases: phase}
augment:
  - {_target_: last_steps, steps: 200}
  - {_target_: scale, sigma: 0.05}
  - {_target_: drop_channels, view: imu, channels: [3, 21], probability: 0.05}
tta:
  - {_target_: last_steps, steps: 200}
epochs: ${size.fifth.epochs}
batch_size: 32
learning_rate: ${size.second.learning_rate}
clip_norm: 1.0
