# The benchmark on real domains. docs/benchmark.md explains every key; `profile` is the study's.

# A model of the Hugging Face hub, a folder that holds one, or a few-shot model's file.
# The first is the default, on which the report leads.
encoders:
  dinov2_small: facebook/dinov2-small
  dinov2_base: facebook/dinov2-base
  resnet18: timm/resnet18.a1_in1k

# A folder under $SHIFTSHOT_DATA, or beside the study. Nothing is chosen or learned on a target.
sets:
  eurosat: {folder: targets/eurosat, role: target}
  isic: {folder: targets/isic, role: target}
  chestx: {folder: targets/chestx, role: target}
  plantvillage15: {folder: targets/plantvillage15, role: target}
  flowers17: {folder: photos/flowers17, role: development}
  kth_tips_grey: {folder: photos/kth_tips_grey, role: development}
  magnetic_tiles: {folder: photos/magnetic_tiles, role: development}
  mango_leaf: {folder: photos/mango_leaf, role: development}
  ucmerced: {folder: photos/ucmerced, role: development}
  pacs: {folder: styles/pacs, role: development}
  digits: {folder: styles/digits, role: development}
  blood_cells: {folder: jobs/blood_cells, role: development}
  camera_trap: {folder: jobs/camera_trap, role: development, visit: 8}
  circuit_boards: {folder: jobs/circuit_boards, role: development}
  commutators: {folder: jobs/commutators, role: development}
  plankton: {folder: jobs/plankton, role: development}

# Each is the file of its name in src/shiftshot/transfer/heads/, unless it says `head`.
heads:
  ridge: {skewed: true}  # The first is the reference, which the others are paired with.
  nearest_mean: {}
  logistic: {}
  subspace: {}
  auto: {}
  auto_together: {head: auto, together: true}

# Heads that back-propagate run on one encoder, on some sets, and on the first few episodes.
tuned_on: resnet18
tuned_sets: [eurosat, isic, chestx, plantvillage15, flowers17, kth_tips_grey, magnetic_tiles, mango_leaf, ucmerced, pacs, digits]
tuned_heads:
  finetune: {}
  adapters: {}

# Heads that read patches run on one encoder, on every set, and on the same first few episodes.
patches_on: dinov2_small
patch_heads:
  patches: {}

# `Inspector`, from normal pictures alone, with the first encoder.
inspection:
  commutators: {folder: jobs/commutators}
  circuit_boards: {folder: jobs/circuit_boards}
  camera_trap: {folder: jobs/camera_trap, normal: empty, visit: 8}
  magnetic_tiles: {folder: photos/magnetic_tiles, normal: free}

protocol: {way: 5, shots: [1, 5, 20], queries: 15, seed: 0}

profiles:
  demo: {episodes: 6, tuned_episodes: 2, inspection_draws: 1, per_class: 24, synthetic: true}
  cpu: {episodes: 600, tuned_episodes: 50, per_class: 60}
  thesis: {episodes: 600, tuned_episodes: 600, inspection_draws: 20, per_class: 1000}
