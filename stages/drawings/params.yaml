# The bundled model for drawings. docs/drawings.md explains it; `profile` and `optimiser` are the study's.

corpus:
  size: 56
  doodles: multidomain/quickdraw.npz  # Under $SHIFTSHOT_DATA.
  # ISO 15924 codes: the scripts of Omniglot's validation alphabets, and of its test alphabets.
  validation_scripts: [Armi, Armn, Geor, Hebr]
  test_scripts: [Beng, Guru, Knda, Mlym, Mong, Mtei, Orya, Sylo, Syrc, Tibt]
  # Debian 12's packages, by licence. None is, or derives from, DejaVu or FreeSans.
  fonts:
    SIL Open Font License:
      [fonts-breip, fonts-bwht, fonts-cabin, fonts-cmu, fonts-comfortaa, fonts-comic-neue, fonts-courier-prime,
       fonts-dancingscript, fonts-ebgaramond, fonts-gemunu-libre, fonts-hosny-amiri, fonts-humor-sans,
       fonts-inconsolata, fonts-kaushanscript, fonts-klee, fonts-kristi, fonts-lato, fonts-league-spartan,
       fonts-leckerli-one, fonts-lemonada, fonts-liberation2, fonts-lobster, fonts-lohit-deva, fonts-lohit-gujr,
       fonts-lohit-taml, fonts-lohit-telu, fonts-lxgw-wenkai, fonts-meera-inimai, fonts-morisawa-bizud-gothic,
       fonts-morisawa-bizud-mincho, fonts-nanum, fonts-nanum-extra, fonts-noto-core, fonts-quicksand,
       fonts-rocknroll, fonts-seto, fonts-sil-abyssinica, fonts-sil-alkalami, fonts-sil-andika,
       fonts-sil-annapurna, fonts-sil-charis, fonts-sil-harmattan, fonts-sil-lateef, fonts-sil-mondulkiri,
       fonts-sil-nuosusil, fonts-sil-padauk, fonts-sil-scheherazade, fonts-teluguvijayam, fonts-vollkorn,
       fonts-yanone-kaffeesatz, fonts-yrsa-rasa, fonts-yusei-magic]
    Apache License 2.0: [fonts-open-sans, fonts-roboto-slab]
    BSD 3-Clause License: [fonts-kiloji]

batch: {shares: {characters: 0.45, fonts: 0.45, doodles: 0.1}, tasks: 4, way: 20}

# `any_pen` is the one that is released. The trials differ from `trial` in one thing each.
runs:
  any_pen: {budget: final, size: 56, bn: naive, settings: {patch: 2}}
  trial: {budget: trial, size: 56, bn: naive, settings: {patch: 2}}
  trial_task_norms: {budget: trial, size: 56, bn: task_specific, settings: {patch: 2}}
  trial_28_pixels: {budget: trial, size: 28, bn: naive, settings: {patch: 1}}

recognisers:
  robust: src/shiftshot/released/robust.safetensors
  any_pen: src/shiftshot/released/any_pen.safetensors
  dinov2: facebook/dinov2-small

comparison:
  omniglot_classes: 60
  # Folders under $SHIFTSHOT_DATA, or beside the study. Of two, the second gives the queries.
  tasks:
    Fonts to newsprint: {folders: [styles/digits/font, styles/digits/phone], way: 9, shots: [1, 4]}
    Maths symbols: {folders: [drawings/maths_bhmsds], way: 5, shots: [1, 5]}
    Shapes at any angle: {folders: [drawings/shapes_hds], way: 4, shots: [1, 5]}
    Sketches: {folders: [styles/pacs/sketch], way: 7, shots: [1, 5]}

profiles:
  demo:  # On generated glyphs, and one of Matplotlib's fonts.
    synthetic: true
    trunk: {widths: [8, 16, 16, 16], tail: flat}
    total_images: {final: 1600, trial: 320}
    episodes: 2
  cpu:
    trunk: {widths: [32, 64, 128, 128], residual_after: [1, 1, 2], tail: flat}
    total_images: {final: 2600000, trial: 100000}
    episodes: 200
