_target_: space_signals
views:
  image: {_target_: column_block, prefix: primary_, image: [40, 40, 3], scale: 0.00392156862745098} # 1 / 255
  modulation: {_target_: column_block, prefix: modulation_, waveform: 1}
  spectrum: {_target_: spectrum, source: modulation}
