# The second paper's pipeline: `dvc repro stages/bilevel/dvc.yaml`. The root pipeline never needs it.
# Its stamps come from the root pipeline's `check`.

vars:
  - ../../params.yaml

stages:
  domains:
    cmd: sh stages/run bilevel/domains
    wdir: ../..
    always_changed: true
    deps: [.stamps/bilevel-domains]
    outs: [{metrics/bilevel/domains.json: &uncached {cache: false}}, {metrics/bilevel/seen.json: *uncached}]

  fit_sdl:
    cmd: sh stages/run bilevel/sdl.fit
    wdir: ../..
    meta: {minutes: 6}
    deps: [.stamps/bilevel-sdl.fit, metrics/bilevel/seen.json]
    outs: [models/bilevel/sdl, models/runs/bilevel/sdl, {plots/curves/bilevel/sdl: *uncached}]
  sdl:
    cmd: sh stages/run bilevel/sdl.score
    wdir: ../..
    meta: {minutes: 2}
    deps: [.stamps/bilevel-sdl.score, metrics/bilevel/domains.json, models/bilevel/sdl, models/runs/bilevel/sdl]
    outs: [{metrics/bilevel/runs/sdl: *uncached}]

  fit_mdl:
    cmd: sh stages/run bilevel/mdl.fit
    wdir: ../..
    meta: {minutes: 10}
    deps: [.stamps/bilevel-mdl.fit, metrics/bilevel/seen.json]
    outs: [models/bilevel/mdl.safetensors, models/runs/bilevel/mdl, {plots/curves/bilevel/mdl.csv: *uncached}]
  mdl:
    cmd: sh stages/run bilevel/mdl.score
    wdir: ../..
    meta: {minutes: 3}
    deps: [.stamps/bilevel-mdl.score, metrics/bilevel/domains.json, models/bilevel/mdl.safetensors, models/runs/bilevel/mdl]
    outs: [{metrics/bilevel/runs/mdl.json: *uncached}, {metrics/bilevel/runs/mdl_adapted.json: *uncached}]

  fit_two_level:
    cmd: sh stages/run bilevel/two_level.fit
    wdir: ../..
    meta: {minutes: 11}
    deps: [.stamps/bilevel-two_level.fit, metrics/bilevel/seen.json]
    outs: [models/bilevel/2l_meta.safetensors, models/runs/bilevel/2l_meta, {plots/curves/bilevel/2l_meta.csv: *uncached}]
  two_level:
    cmd: sh stages/run bilevel/two_level.score
    wdir: ../..
    meta: {minutes: 2}
    deps: [.stamps/bilevel-two_level.score, metrics/bilevel/domains.json, models/bilevel/2l_meta.safetensors,
           models/runs/bilevel/2l_meta]
    outs: [{metrics/bilevel/runs/2l_meta.json: *uncached}]

  fit_variant:
    foreach: ${bilevel.variants}
    do:
      cmd: sh stages/run bilevel/two_level.fit '${key}'
      wdir: ../..
      meta: {minutes: 3}
      deps: ['.stamps/bilevel-two_level.fit-${key}', metrics/bilevel/seen.json, models/runs/bilevel/2l_meta]
      outs: ['models/bilevel/${key}.safetensors', 'models/runs/bilevel/${key}', {'plots/curves/bilevel/${key}.csv': *uncached}]
  variant:
    foreach: ${bilevel.variants}
    do:
      cmd: sh stages/run bilevel/two_level.score '${key}'
      wdir: ../..
      deps: ['.stamps/bilevel-two_level.score-${key}', metrics/bilevel/domains.json, 'models/bilevel/${key}.safetensors',
             'models/runs/bilevel/${key}']
      outs: [{'metrics/bilevel/runs/${key}.json': *uncached}]

  report:
    cmd: sh stages/run bilevel/report
    wdir: ../..
    deps: [.stamps/bilevel-report, .stamps/carried/bilevel.json, metrics/bilevel/domains.json, metrics/bilevel/runs]
    outs: [{metrics/bilevel/summary.json: *uncached}, {metrics/bilevel/table2.json: *uncached},
           {metrics/bilevel/table3.json: *uncached}, {metrics/bilevel/table4.json: *uncached},
           {plots/bilevel/report.html: *uncached}, {plots/bilevel/tables.tex: *uncached},
           {docs/bilevel_results.md: *uncached}]
