# The benchmark on real domains: `dvc repro stages/transfer/dvc.yaml`. Its settings are in the
# params.yaml beside this file, and its stamps come from the root pipeline's `check`.

vars:
  - params.yaml

stages:
  inputs:
    cmd: sh stages/run transfer/inputs
    wdir: ../..
    always_changed: true
    deps: [.stamps/transfer-inputs]
    outs: [{metrics/transfer/inputs: &uncached {cache: false}}]

  embed:
    matrix: {encoder: '${encoders}', set: '${sets}'}
    cmd: sh stages/run transfer/embed '${item.encoder}' '${item.set}'
    wdir: ../..
    meta: {minutes: 2}
    deps: ['.stamps/transfer-embed-${item.encoder}-${item.set}', 'metrics/transfer/inputs/encoders/${item.encoder}.json',
           'metrics/transfer/inputs/sets/${item.set}.json']
    outs: ['data/features/${item.encoder}/${item.set}.safetensors']

  score:
    matrix: {encoder: '${encoders}', head: '${heads}'}
    cmd: sh stages/run transfer/score '${item.encoder}' '${item.head}'
    wdir: ../..
    meta: {minutes: 0.9}
    deps: ['.stamps/transfer-score-${item.encoder}-${item.head}', 'data/features/${item.encoder}']
    outs: [{'metrics/transfer/runs/${item.encoder}/${item.head}.json': *uncached},
           'models/transfer/${item.encoder}/${item.head}.safetensors']

  tune:
    matrix: {head: '${tuned_heads}', set: '${tuned_sets}'}
    cmd: sh stages/run transfer/score.tuned '${item.head}' '${item.set}'
    wdir: ../..
    meta: {minutes: 6}
    deps: ['.stamps/transfer-score.tuned-${item.head}-${item.set}', 'metrics/transfer/inputs/encoders/${tuned_on}.json',
           'metrics/transfer/inputs/sets/${item.set}.json']
    outs: [{'metrics/transfer/tuned/${item.head}/${item.set}.json': *uncached}]

  patch:
    matrix: {head: '${patch_heads}', set: '${sets}'}
    cmd: sh stages/run transfer/score.patched '${item.head}' '${item.set}'
    wdir: ../..
    meta: {minutes: 2}
    deps: ['.stamps/transfer-score.patched-${item.head}-${item.set}', 'metrics/transfer/inputs/encoders/${patches_on}.json',
           'metrics/transfer/inputs/sets/${item.set}.json']
    outs: [{'metrics/transfer/patched/${item.head}/${item.set}.json': *uncached}]

  inspect:
    foreach: ${inspection}
    do:
      cmd: sh stages/run transfer/inspection '${key}'
      wdir: ../..
      meta: {minutes: 4}
      deps: ['.stamps/transfer-inspection-${key}', 'metrics/transfer/inputs/inspection/${key}.json']
      outs: [{'metrics/transfer/inspection/${key}.json': *uncached}]

  report:
    cmd: sh stages/run transfer/report
    wdir: ../..
    deps: [.stamps/transfer-report, .stamps/carried/transfer.json, metrics/transfer/runs, metrics/transfer/tuned,
           metrics/transfer/patched, metrics/transfer/inspection]
    metrics: [{metrics/transfer/targets.json: *uncached}]
    outs: [{metrics/transfer/summary.json: *uncached}, {metrics/transfer/conditions.json: *uncached},
           {metrics/transfer/intervals.json: *uncached}, {plots/transfer/gains.png: *uncached},
           {plots/transfer/tables.tex: *uncached}, {docs/benchmark_results.md: *uncached}]
