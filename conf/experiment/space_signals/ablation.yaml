# @package _global_
# Every row of the write-up's results table, in its order, and the one more baseline that its first table has.
defaults:
  - /competition: space_signals
  - /member/space_signals@members.majority_class: majority
  - /member/space_signals@members.colour_boosting: boosting
  - /member/space_signals@members.raw_pca: pca_logistic
  - /member/space_signals@members.median_pca: pca_logistic
  - /member/space_signals@members.median_modulation_pca: pca_logistic
  - /member@members.modulation_logistic: logistic
  - /member/space_signals@members.modulation_boosting: boosting
  - /member/space_signals@members.spectrum: boosting
  - /member/space_signals@members.cnn_plain: cnn
  - /member/space_signals@members.cnn_augmented: cnn
  - /member/space_signals@members.cnn: cnn

competition:
  views:
    colour: {_target_: suit_colour, source: image}
    median: {_target_: median_filter, source: image}

members:
  colour_boosting: {views: [colour]}
  median_pca: {views: [median]}
  median_modulation_pca: {views: [median, modulation]}
  modulation_logistic: {views: [modulation]}
  modulation_boosting: {views: [modulation]}
  cnn_plain: {augment: [], tta: [], epochs: "${members.cnn.epochs}"}
  cnn_augmented: {tta: [], epochs: "${members.cnn.epochs}"}

postprocess:
  blend: {_target_: blend, inputs: [cnn, spectrum]}
