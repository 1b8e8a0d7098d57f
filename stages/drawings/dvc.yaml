# The bundled model for drawings: `dvc repro stages/drawings/dvc.yaml`. Its settings are in the
# params.yaml beside this file, and its stamps come from the root pipeline's `check`.

vars:
  - params.yaml

stages:
  corpus:
    cmd: sh stages/run drawings/corpus
    wdir: ../..
    meta: {minutes: 4}
    deps: [.stamps/drawings-corpus]
    outs: [data/drawings, {metrics/drawings/corpus.json: &uncached {cache: false}}]

  train:
    foreach: ${runs}
    do:
      cmd: sh stages/run drawings/train '${key}'
      wdir: ../..
      meta: {minutes: 60}
      deps: ['.stamps/drawings-train-${key}', data/drawings]
      outs: ['models/drawings/${key}.safetensors', {'metrics/drawings/runs/${key}.json': *uncached},
             {'plots/curves/drawings/${key}.csv': *uncached}]

  # Of the bundled files, which are what users get. `shiftshot release` replaces those.
  compare:
    foreach: ${recognisers}
    do:
      cmd: sh stages/run drawings/compare '${key}'
      wdir: ../..
      meta: {minutes: 5}
      deps: ['.stamps/drawings-compare-${key}', src/shiftshot/released/any_pen.safetensors,
             src/shiftshot/released/robust.safetensors]
      outs: [{'metrics/drawings/compared/${key}.json': *uncached}]
