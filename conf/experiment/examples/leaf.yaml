# @package _global_
# Kaggle's Leaf Classification: a network on the images, blended with a linear model on the table.
defaults:
  - /competition: tables
  - /member@members.image: network
  - /member@members.table: logistic

metric: log_loss

competition:
  id: id
  target: species
  views:
    table: {_target_: columns}
    image: {_target_: image_files, pattern: "images/{id}.jpg", size: 160}
    embedding: {_target_: frozen_backbone, source: image, name: convnext_atto.d2_in1k, turns: 4}

members:
  image:
    encoders:
      embedding: {_target_: mlp, widths: [512], dropout: 0.3}
    epochs: 40
    learning_rate: 3e-3
  table:
    views: [table]

postprocess:
  blend: {_target_: blend, objective: loss}
  temperature: {_target_: temperature}

cv:
  folds: 7
  refit: true
