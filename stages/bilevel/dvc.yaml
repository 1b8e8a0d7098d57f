# The second paper's pipeline: `dvc repro stages/bilevel/dvc.yaml`. The root pipeline never needs it.

vars:
  - ../../params.yaml

stages:
  domains:
    cmd: sh stages/run bilevel/domains
    wdir: ../..
    deps:
      [stages/bilevel/domains.py, src/shiftshot/bilevel/domain.py,
       src/shiftshot/bilevel/episodes.py, src/shiftshot/bilevel/records.py,
       src/shiftshot/bilevel/settings.py, src/shiftshot/bilevel/sources.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py,
       src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
       src/shiftshot/data/glyphs.py, src/shiftshot/data/images.py, src/shiftshot/data/imaging.py,
       src/shiftshot/data/listing.py, src/shiftshot/data/omniglot.py, src/shiftshot/data/sources.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py]
    params: [bilevel, profile, 'profiles.${profile}.bilevel']
    outs:
      - metrics/bilevel/domains.json: {cache: false}

  sdl:
    cmd: sh stages/run bilevel/sdl
    wdir: ../..
    meta: {minutes: 8}
    deps:
      [metrics/bilevel/domains.json, stages/bilevel/sdl.py, src/shiftshot/bilevel/backbone.py,
       src/shiftshot/bilevel/domain.py, src/shiftshot/bilevel/episodes.py,
       src/shiftshot/bilevel/evaluation.py, src/shiftshot/bilevel/models.py,
       src/shiftshot/bilevel/records.py, src/shiftshot/bilevel/settings.py,
       src/shiftshot/bilevel/sources.py, src/shiftshot/bilevel/study.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py,
       src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
       src/shiftshot/data/episodes.py, src/shiftshot/data/glyphs.py, src/shiftshot/data/images.py,
       src/shiftshot/data/imaging.py, src/shiftshot/data/listing.py, src/shiftshot/data/omniglot.py,
       src/shiftshot/data/sources.py, src/shiftshot/nn, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/training/hardware.py, src/shiftshot/training/loop.py,
       src/shiftshot/training/optimiser.py, src/shiftshot/training/statistics.py]
    params: [seed, device, precision, threads, compile, profile, 'profiles.${profile}.bilevel']
    outs:
      - models/bilevel/sdl
      - metrics/bilevel/runs/sdl: {cache: false}
      - plots/curves/bilevel/runs/sdl: {cache: false}

  mdl:
    cmd: sh stages/run bilevel/mdl
    wdir: ../..
    meta: {minutes: 6}
    deps:
      [metrics/bilevel/domains.json, stages/bilevel/mdl.py, src/shiftshot/bilevel/backbone.py,
       src/shiftshot/bilevel/domain.py, src/shiftshot/bilevel/episodes.py,
       src/shiftshot/bilevel/evaluation.py, src/shiftshot/bilevel/models.py,
       src/shiftshot/bilevel/records.py, src/shiftshot/bilevel/settings.py,
       src/shiftshot/bilevel/sources.py, src/shiftshot/bilevel/study.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py,
       src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
       src/shiftshot/data/episodes.py, src/shiftshot/data/glyphs.py, src/shiftshot/data/images.py,
       src/shiftshot/data/imaging.py, src/shiftshot/data/listing.py, src/shiftshot/data/omniglot.py,
       src/shiftshot/data/sources.py, src/shiftshot/nn, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/training/hardware.py, src/shiftshot/training/loop.py,
       src/shiftshot/training/optimiser.py, src/shiftshot/training/statistics.py]
    params:
      [bilevel.adaptation, seed, device, precision, threads, compile, profile,
       'profiles.${profile}.bilevel']
    outs:
      - models/bilevel/mdl.safetensors
      - models/bilevel/mdl_adapted.safetensors
      - metrics/bilevel/runs/mdl.json: {cache: false}
      - metrics/bilevel/runs/mdl_adapted.json: {cache: false}
      - plots/curves/bilevel/runs/mdl.csv: {cache: false}
      - plots/curves/bilevel/runs/mdl_adapted.csv: {cache: false}

  two_level:
    cmd: sh stages/run bilevel/two_level
    wdir: ../..
    meta: {minutes: 6}
    deps:
      [metrics/bilevel/domains.json, stages/bilevel/two_level.py, src/shiftshot/bilevel/backbone.py,
       src/shiftshot/bilevel/domain.py, src/shiftshot/bilevel/episodes.py,
       src/shiftshot/bilevel/evaluation.py, src/shiftshot/bilevel/models.py,
       src/shiftshot/bilevel/records.py, src/shiftshot/bilevel/settings.py,
       src/shiftshot/bilevel/sources.py, src/shiftshot/bilevel/study.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py,
       src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
       src/shiftshot/data/episodes.py, src/shiftshot/data/glyphs.py, src/shiftshot/data/images.py,
       src/shiftshot/data/imaging.py, src/shiftshot/data/listing.py, src/shiftshot/data/omniglot.py,
       src/shiftshot/data/sources.py, src/shiftshot/nn, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/training/hardware.py,
       src/shiftshot/training/loop.py, src/shiftshot/training/optimiser.py,
       src/shiftshot/training/statistics.py]
    params:
      [bilevel.subspace, bilevel.adaptation, seed, device, precision, threads, compile, profile,
       'profiles.${profile}.bilevel']
    outs:
      - models/bilevel/2l_meta.safetensors
      - metrics/bilevel/runs/2l_meta.json: {cache: false}
      - plots/curves/bilevel/runs/2l_meta.csv: {cache: false}

  variant:
    foreach: ${bilevel.variants}
    do:
      cmd: sh stages/run bilevel/two_level ${key}
      wdir: ../..
      meta: {minutes: 3}
      deps:
        [metrics/bilevel/domains.json, metrics/bilevel/runs/2l_meta.json,
         stages/bilevel/two_level.py, src/shiftshot/bilevel/backbone.py,
         src/shiftshot/bilevel/domain.py, src/shiftshot/bilevel/episodes.py,
         src/shiftshot/bilevel/evaluation.py, src/shiftshot/bilevel/models.py,
         src/shiftshot/bilevel/records.py, src/shiftshot/bilevel/settings.py,
         src/shiftshot/bilevel/sources.py, src/shiftshot/bilevel/study.py, src/shiftshot/common,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py,
         src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
         src/shiftshot/data/episodes.py, src/shiftshot/data/glyphs.py, src/shiftshot/data/images.py,
         src/shiftshot/data/imaging.py, src/shiftshot/data/listing.py,
         src/shiftshot/data/omniglot.py, src/shiftshot/data/sources.py, src/shiftshot/nn,
         src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
         src/shiftshot/pipeline/results.py, src/shiftshot/pipeline/stage.py,
         src/shiftshot/training/hardware.py, src/shiftshot/training/loop.py,
         src/shiftshot/training/optimiser.py, src/shiftshot/training/statistics.py]
      params:
        ['bilevel.variants.${key}', bilevel.subspace, bilevel.adaptation, seed, device, precision,
         threads, compile, profile, 'profiles.${profile}.bilevel']
      outs:
        - models/bilevel/${key}.safetensors
        - metrics/bilevel/runs/${key}.json: {cache: false}
        - plots/curves/bilevel/runs/${key}.csv: {cache: false}

  report:
    cmd: sh stages/run bilevel/report
    wdir: ../..
    deps:
      [metrics/bilevel/domains.json, metrics/bilevel/runs, stages/bilevel/report.py,
       src/shiftshot/bilevel/report.py, src/shiftshot/bilevel/settings.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/document.py,
       src/shiftshot/report/names.py, src/shiftshot/training/statistics.py]
    params: [bilevel, profile, 'profiles.${profile}.bilevel']
    outs:
      - metrics/bilevel/table2.json: {cache: false}
      - metrics/bilevel/table3.json: {cache: false}
      - metrics/bilevel/table4.json: {cache: false}
      - plots/bilevel/report.html: {cache: false}
      - plots/bilevel/tables.tex: {cache: false}
      - docs/bilevel_results.md: {cache: false}
      - metrics/bilevel/summary.json: {cache: false}
