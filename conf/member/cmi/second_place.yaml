_target_: sequence_network
encoders: ???
heads:
  phase: {_target_: step_classes}
  composite: ${size.second.head}
pooling: {_target_: phase_attention, phases: phase}
augment:
  - {_target_: last_steps, steps: 200}
  - {_target_: sequence_mixup, alpha: 0.5, phases: phase}
tta:
  - {_target_: last_steps, steps: 200}
epochs: ${size.second.epochs}
batch_size: 32
optimizer: adam
learning_rate: ${size.second.learning_rate}
weight_decay: 1e-4
schedule: cosine
warmup: 0.1
clip_norm: 1.0
