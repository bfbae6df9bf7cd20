defaults:
  - fifth_place

context: ${size.fifth.context}
look_ahead: false
sampler: {_target_: by_group, groups: 2, shares: [0.5, 0.8]}
epochs: ${size.fifth.subject_epochs}
