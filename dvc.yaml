# The study's graph. Each stage lists exactly the code, files and params that it reads;
# tests/test_graph.py and tests/test_study.py hold it to that.
# `meta.minutes` is a rough cost at the cpu profile, by which `shiftshot repro` orders its work.

stages:
  # Checks and data

  check:
    cmd: sh stages/run check
    deps:
      [params.yaml, '${data.folder}', stages/check.py, src/shiftshot/analysis/budget.py,
       src/shiftshot/bilevel/settings.py, src/shiftshot/common, src/shiftshot/data/batches.py,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py, src/shiftshot/data/colour.py,
       src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
       src/shiftshot/data/episodes.py, src/shiftshot/data/folders.py, src/shiftshot/data/framing.py,
       src/shiftshot/data/glyphs.py, src/shiftshot/data/images.py, src/shiftshot/data/imaging.py,
       src/shiftshot/data/listing.py, src/shiftshot/data/omniglot.py,
       src/shiftshot/data/settings.py, src/shiftshot/data/sources.py, src/shiftshot/methods,
       src/shiftshot/nn, src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
       src/shiftshot/pipeline/pretraining.py, src/shiftshot/pipeline/robust_runs.py,
       src/shiftshot/pipeline/schema.py, src/shiftshot/pipeline/stage.py, src/shiftshot/pretraining,
       src/shiftshot/training]
    outs: [data/params.ok]

  data:
    cmd: sh stages/run data
    meta: {minutes: 1}
    deps:
      [data/params.ok, '${data.folder}', stages/data.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/build.py,
       src/shiftshot/data/corruptions.py, src/shiftshot/data/domains.py,
       src/shiftshot/data/folders.py, src/shiftshot/data/framing.py, src/shiftshot/data/glyphs.py,
       src/shiftshot/data/images.py, src/shiftshot/data/imaging.py, src/shiftshot/data/listing.py,
       src/shiftshot/data/omniglot.py, src/shiftshot/data/settings.py,
       src/shiftshot/data/sources.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/stage.py]
    params: [data, profile, 'profiles.${profile}.dataset']
    outs: [data/benchmark]

  colour_data:
    cmd: sh stages/run colour_data
    deps:
      [data/params.ok, stages/colour_data.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
       src/shiftshot/data/build.py, src/shiftshot/data/colour.py, src/shiftshot/data/corruptions.py,
       src/shiftshot/data/domains.py, src/shiftshot/data/glyphs.py, src/shiftshot/data/imaging.py,
       src/shiftshot/data/sources.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/stage.py]
    params: [profile, 'profiles.${profile}.colour.dataset', 'profiles.${profile}.colour.per_class']
    outs: [data/colour]

  shift_data:
    cmd: sh stages/run shift_data
    deps:
      [data/benchmark, stages/shift_data.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
       src/shiftshot/data/build.py, src/shiftshot/data/corruptions.py,
       src/shiftshot/data/domains.py, src/shiftshot/data/imaging.py,
       src/shiftshot/data/unseen_shifts.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/stage.py]
    outs: [data/shifts]

  figure11:
    cmd: sh stages/run domain_sheet
    deps:
      [data/benchmark, stages/domain_sheet.py, src/shiftshot/analysis/sheets.py,
       src/shiftshot/common, src/shiftshot/data/benchmark.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/style.py]
    plots:
      - plots/figure11.png: {cache: false}

  # Pre-training (thesis sections 5.2 and 5.4.1)

  classifier:
    foreach: ${runs.classifier}
    do:
      cmd: sh stages/run classifier ${key}
      meta: {minutes: 2}
      deps:
        [data/benchmark, stages/classifier.py, src/shiftshot/common, src/shiftshot/data/batches.py,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
         src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/pretraining.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/pretraining/base.py,
         src/shiftshot/pretraining/classifier.py, src/shiftshot/training/hardware.py,
         src/shiftshot/training/loop.py, src/shiftshot/training/optimiser.py,
         src/shiftshot/training/statistics.py, src/shiftshot/training/supervised.py]
      params:
        ['runs.classifier.${key}', pretraining.classifier, seed, device, precision, threads,
         compile, optimiser, profile, 'profiles.${profile}.trunk', 'profiles.${profile}.pretrain',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation.way',
         'profiles.${profile}.evaluation.shot', 'profiles.${profile}.evaluation.queries']
      outs:
        ['models/${key}.safetensors', 'models/embeddings/${key}.safetensors',
         'models/embeddings/${key}_early.safetensors']
      plots:
        - metrics/runs/${key}.json: &by_domain {cache: false, template: bar_horizontal, x: accuracy, y: domain}
        - plots/curves/${key}.csv: &curve {cache: false, x: step, y: loss}

  vae:
    cmd: sh stages/run vae
    meta: {minutes: 3}
    deps:
      [data/benchmark, stages/vae.py, src/shiftshot/common, src/shiftshot/data/batches.py,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
       src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/pretraining.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/pretraining/base.py,
       src/shiftshot/pretraining/vae.py, src/shiftshot/pretraining/variational.py,
       src/shiftshot/training/hardware.py, src/shiftshot/training/loop.py,
       src/shiftshot/training/optimiser.py, src/shiftshot/training/statistics.py,
       src/shiftshot/training/supervised.py]
    params:
      [pretraining.vae, seed, device, precision, threads, compile, optimiser, profile,
       'profiles.${profile}.trunk', 'profiles.${profile}.pretrain',
       'profiles.${profile}.validation', 'profiles.${profile}.evaluation.way',
       'profiles.${profile}.evaluation.shot', 'profiles.${profile}.evaluation.queries']
    outs:
      - models/vae.safetensors
      - models/embeddings/vae_features.safetensors
      - models/embeddings/vae_latents.safetensors
      - metrics/runs/vae.json: {cache: false}
    plots:
      - plots/curves/vae.csv: *curve

  diva:
    foreach: ${runs.diva}
    do:
      cmd: sh stages/run diva ${key}
      meta: {minutes: 7}
      deps:
        [data/benchmark, stages/diva.py, src/shiftshot/common, src/shiftshot/data/batches.py,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
         src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/pretraining.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/pretraining/base.py,
         src/shiftshot/pretraining/diva.py, src/shiftshot/pretraining/variational.py,
         src/shiftshot/training/hardware.py, src/shiftshot/training/loop.py,
         src/shiftshot/training/optimiser.py, src/shiftshot/training/statistics.py,
         src/shiftshot/training/supervised.py]
      params:
        ['runs.diva.${key}', pretraining.diva, seed, device, precision, threads, compile, optimiser,
         profile, 'profiles.${profile}.trunk', 'profiles.${profile}.pretrain',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation.way',
         'profiles.${profile}.evaluation.shot', 'profiles.${profile}.evaluation.queries']
      outs:
        ['models/${key}.safetensors', 'models/embeddings/${key}_features.safetensors',
         'models/embeddings/${key}_latents.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  diva_conv:
    cmd: sh stages/run diva_conv
    meta: {minutes: 7}
    deps:
      [data/benchmark, stages/diva_conv.py, src/shiftshot/common, src/shiftshot/data/batches.py,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
       src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/pretraining.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/pretraining/base.py, src/shiftshot/pretraining/diva.py,
       src/shiftshot/pretraining/variational.py, src/shiftshot/training/hardware.py,
       src/shiftshot/training/loop.py, src/shiftshot/training/optimiser.py,
       src/shiftshot/training/statistics.py, src/shiftshot/training/supervised.py]
    params:
      [pretraining.diva, seed, device, precision, threads, compile, optimiser, profile,
       'profiles.${profile}.trunk', 'profiles.${profile}.pretrain',
       'profiles.${profile}.validation', 'profiles.${profile}.evaluation.way',
       'profiles.${profile}.evaluation.shot', 'profiles.${profile}.evaluation.queries']
    outs: [models/diva_conv.safetensors]
    plots:
      - metrics/runs/diva_conv.json: *by_domain
      - plots/curves/diva_conv.csv: *curve

  colour_diva:
    cmd: sh stages/run colour_diva
    meta: {minutes: 2}
    deps:
      [data/colour, stages/colour_diva.py, src/shiftshot/common, src/shiftshot/data/batches.py,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
       src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/pretraining.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/pretraining/base.py, src/shiftshot/pretraining/diva.py,
       src/shiftshot/pretraining/variational.py, src/shiftshot/training/hardware.py,
       src/shiftshot/training/loop.py, src/shiftshot/training/optimiser.py,
       src/shiftshot/training/statistics.py, src/shiftshot/training/supervised.py]
    params:
      [pretraining.diva, seed, device, precision, threads, compile, optimiser, profile,
       'profiles.${profile}.trunk', 'profiles.${profile}.pretrain',
       'profiles.${profile}.validation', 'profiles.${profile}.evaluation.way',
       'profiles.${profile}.evaluation.shot', 'profiles.${profile}.evaluation.queries',
       'profiles.${profile}.colour.total_images']
    outs: [models/colour_diva.safetensors]
    plots:
      - metrics/runs/colour_diva.json: *by_domain
      - plots/curves/colour_diva.csv: *curve

  mine:
    foreach: ${runs.mine}
    do:
      cmd: sh stages/run mine ${key}
      meta: {minutes: 1}
      deps:
        [data/benchmark, 'models/${item.refines}.safetensors', stages/mine.py, src/shiftshot/common,
         src/shiftshot/data/batches.py, src/shiftshot/data/benchmark.py,
         src/shiftshot/data/episodes.py, src/shiftshot/nn, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/pretraining.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/pretraining/base.py,
         src/shiftshot/pretraining/diva.py, src/shiftshot/pretraining/mine.py,
         src/shiftshot/pretraining/variational.py, src/shiftshot/training/hardware.py,
         src/shiftshot/training/loop.py, src/shiftshot/training/optimiser.py,
         src/shiftshot/training/statistics.py, src/shiftshot/training/supervised.py]
      params:
        ['runs.mine.${key}', pretraining.mine, seed, device, precision, threads, compile, optimiser,
         profile, 'profiles.${profile}.trunk', 'profiles.${profile}.pretrain',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation.way',
         'profiles.${profile}.evaluation.shot', 'profiles.${profile}.evaluation.queries',
         'profiles.${profile}.mine']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  # Meta-training

  scratch:
    cmd: sh stages/run scratch
    deps:
      [data/params.ok, stages/scratch.py, src/shiftshot/common, src/shiftshot/nn,
       src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/stage.py]
    outs: [models/embeddings/scratch.safetensors]

  experiment:
    cmd: sh stages/run experiment
    meta: {minutes: 1}
    deps:
      [data/benchmark, 'models/embeddings/${embedding}.safetensors', stages/experiment.py,
       src/shiftshot/common, src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
       src/shiftshot/methods, src/shiftshot/nn, src/shiftshot/pipeline/embeddings.py,
       src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/meta_training.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/training]
    params:
      [method, embedding, bn, methods, seed, device, precision, threads, compile, optimiser,
       profile, 'profiles.${profile}.trunk', 'profiles.${profile}.meta',
       'profiles.${profile}.validation', 'profiles.${profile}.evaluation']
    outs: [models/experiment.safetensors]
    metrics:
      - metrics/experiment.json: {cache: false}
    plots:
      - metrics/runs/experiment.json: *by_domain
      - plots/curves/experiment.csv: *curve

  train:
    foreach: ${runs.train}
    do:
      cmd: sh stages/run train train ${key}
      meta: {minutes: 3}
      deps:
        [data/benchmark, stages/train.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
         src/shiftshot/data/episodes.py, src/shiftshot/methods/base.py, src/shiftshot/nn,
         src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/training,
         'src/shiftshot/methods/${item.method}.py']
      params:
        ['runs.train.${key}', 'methods.${item.method}', seed, device, precision, threads, compile,
         optimiser, profile, 'profiles.${profile}.trunk', 'profiles.${profile}.meta',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  extend:
    foreach: ${runs.extend}
    do:
      cmd: sh stages/run train extend ${key}
      meta: {minutes: 3}
      deps:
        [data/benchmark, stages/train.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
         src/shiftshot/data/episodes.py, src/shiftshot/methods/base.py, src/shiftshot/nn,
         src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/training,
         'src/shiftshot/methods/${item.method}.py', 'src/shiftshot/methods/${item.builds_on}.py']
      params:
        ['runs.extend.${key}', 'methods.${item.method}', 'methods.${item.builds_on}', seed, device,
         precision, threads, compile, optimiser, profile, 'profiles.${profile}.trunk',
         'profiles.${profile}.meta', 'profiles.${profile}.validation',
         'profiles.${profile}.evaluation']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  vary:
    foreach: ${runs.vary}
    do:
      cmd: sh stages/run train vary ${key}
      meta: {minutes: 3}
      deps:
        [data/benchmark, stages/train.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
         src/shiftshot/data/episodes.py, src/shiftshot/methods/base.py,
         src/shiftshot/methods/leo.py, src/shiftshot/nn, src/shiftshot/pipeline/embeddings.py,
         src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
         src/shiftshot/pipeline/meta_training.py, src/shiftshot/pipeline/stage.py,
         src/shiftshot/training, 'src/shiftshot/methods/${item.method}.py',
         'src/shiftshot/methods/${item.builds_on}.py']
      params:
        ['runs.vary.${key}', 'methods.${item.method}', 'methods.${item.builds_on}', methods.leo,
         seed, device, precision, threads, compile, optimiser, profile, 'profiles.${profile}.trunk',
         'profiles.${profile}.meta', 'profiles.${profile}.validation',
         'profiles.${profile}.evaluation']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  reuse:
    foreach: ${runs.reuse}
    do:
      cmd: sh stages/run train reuse ${key}
      meta: {minutes: 1}
      deps:
        [data/benchmark, 'models/embeddings/${item.embedding}.safetensors', stages/train.py,
         src/shiftshot/common, src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
         src/shiftshot/methods/base.py, src/shiftshot/methods/leo.py, src/shiftshot/nn,
         src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/training]
      params:
        ['runs.reuse.${key}', methods.leo, seed, device, precision, threads, compile, optimiser,
         profile, 'profiles.${profile}.meta', 'profiles.${profile}.validation',
         'profiles.${profile}.evaluation']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  inform:
    foreach: ${runs.inform}
    do:
      cmd: sh stages/run train inform ${key}
      meta: {minutes: 2}
      deps:
        [data/benchmark, 'models/embeddings/${item.embedding}.safetensors', stages/train.py,
         src/shiftshot/common, src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
         src/shiftshot/methods/base.py, src/shiftshot/methods/leo.py, src/shiftshot/nn,
         src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/training,
         'src/shiftshot/methods/${item.method}.py']
      params:
        ['runs.inform.${key}', 'methods.${item.method}', methods.leo, seed, device, precision,
         threads, compile, optimiser, profile, 'profiles.${profile}.meta',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  reseed:
    foreach: ${extra_seeds}
    do:
      cmd: sh stages/run reseed ${item}
      meta: {minutes: 3}
      deps:
        [data/benchmark, stages/reseed.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
         src/shiftshot/data/episodes.py, src/shiftshot/methods/base.py,
         src/shiftshot/methods/leo.py, src/shiftshot/nn, src/shiftshot/pipeline/embeddings.py,
         src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
         src/shiftshot/pipeline/meta_training.py, src/shiftshot/pipeline/stage.py,
         src/shiftshot/training]
      params:
        [runs.train.baseline_leo, methods.leo, device, precision, threads, compile, optimiser,
         profile, 'profiles.${profile}.trunk', 'profiles.${profile}.meta',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation']
      plots:
        - metrics/seeds/baseline_leo_${item}.json: *by_domain
        - plots/curves/seeds/baseline_leo_${item}.csv: *curve

  leo_switches:
    cmd: sh stages/run leo_switches
    deps:
      [data/benchmark, stages/leo_switches.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
       src/shiftshot/methods/base.py, src/shiftshot/methods/leo.py, src/shiftshot/nn,
       src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/training]
    params:
      [runs.train.leo_original, methods.leo, seed, device, precision, threads, compile, optimiser,
       profile, 'profiles.${profile}.trunk', 'profiles.${profile}.meta',
       'profiles.${profile}.validation', 'profiles.${profile}.evaluation',
       'profiles.${profile}.leo_switches']
    outs:
      - metrics/studies/leo_switches.json: {cache: false}

  align:
    cmd: sh stages/run align
    deps:
      [data/benchmark, models/gr_leo.safetensors, stages/align.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
       src/shiftshot/methods/aligned_leo.py, src/shiftshot/methods/base.py,
       src/shiftshot/methods/gr_leo.py, src/shiftshot/methods/leo.py, src/shiftshot/nn,
       src/shiftshot/pipeline/embeddings.py, src/shiftshot/pipeline/jobs.py,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/meta_training.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/training]
    params:
      [runs.extend.gr_leo, methods.leo, methods.gr_leo, methods.aligned_leo, seed, device,
       precision, threads, compile, profile, 'profiles.${profile}.trunk',
       'profiles.${profile}.meta', 'profiles.${profile}.evaluation']
    plots:
      - metrics/runs/aligned_leo.json: *by_domain

  # Beyond the thesis

  robust:
    foreach: ${runs.robust}
    do:
      cmd: sh stages/run robust ${key}
      meta: {minutes: 20}
      deps:
        [data/benchmark, data/shifts, stages/robust.py, src/shiftshot/common,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
         src/shiftshot/methods/_matching.py, src/shiftshot/methods/_shifts.py,
         src/shiftshot/methods/base.py, src/shiftshot/methods/leo.py,
         src/shiftshot/methods/robust.py, src/shiftshot/nn, src/shiftshot/pipeline/embeddings.py,
         src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
         src/shiftshot/pipeline/meta_training.py, src/shiftshot/pipeline/robust_runs.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/training]
      params:
        ['runs.robust.${key}', methods.leo, methods.robust, seed, device, precision, threads,
         compile, optimiser, profile, 'profiles.${profile}.trunk', 'profiles.${profile}.meta',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation',
         'profiles.${profile}.robust']
      outs: ['models/${key}.safetensors']
      plots:
        - metrics/runs/${key}.json: *by_domain
        - plots/curves/${key}.csv: *curve

  ablate:
    foreach: ${runs.ablate}
    do:
      cmd: sh stages/run robust ${key} ablate
      meta: {minutes: 2}
      deps:
        [data/benchmark, data/shifts, stages/robust.py, src/shiftshot/common,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
         src/shiftshot/methods/_matching.py, src/shiftshot/methods/_shifts.py,
         src/shiftshot/methods/base.py, src/shiftshot/methods/leo.py,
         src/shiftshot/methods/robust.py, src/shiftshot/nn, src/shiftshot/pipeline/embeddings.py,
         src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
         src/shiftshot/pipeline/meta_training.py, src/shiftshot/pipeline/robust_runs.py,
         src/shiftshot/pipeline/stage.py, src/shiftshot/training]
      params:
        ['runs.ablate.${key}', methods.leo, methods.robust, seed, device, precision, threads,
         compile, optimiser, profile, 'profiles.${profile}.trunk', 'profiles.${profile}.meta',
         'profiles.${profile}.validation', 'profiles.${profile}.evaluation',
         'profiles.${profile}.robust']
      outs:
        - metrics/ablations/${key}.json: {cache: false}
        - plots/curves/ablations/${key}.csv: {cache: false}

  held_out:
    cmd: sh stages/run held_out
    meta: {minutes: 1}
    deps:
      [data/shifts, models/baseline_leo.safetensors, models/robust.safetensors, stages/held_out.py,
       src/shiftshot/common, src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
       src/shiftshot/methods/_matching.py, src/shiftshot/methods/_shifts.py,
       src/shiftshot/methods/base.py, src/shiftshot/methods/leo.py, src/shiftshot/methods/robust.py,
       src/shiftshot/nn, src/shiftshot/pipeline/jobs.py, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/training/evaluation.py,
       src/shiftshot/training/hardware.py, src/shiftshot/training/loop.py,
       src/shiftshot/training/optimiser.py, src/shiftshot/training/statistics.py]
    params: [device, precision, threads, compile, profile, 'profiles.${profile}.evaluation']
    outs:
      - metrics/studies/held_out.json: {cache: false}

  # Analysis

  latents:
    foreach:
      figure13: {model: diva, kind: correlation}
      figure15: {model: diva_conv, kind: correlation}
      figure20: {model: oracle_diva, kind: maps}
    do:
      cmd: sh stages/run latents ${key} ${item.model} ${item.kind}
      deps:
        [data/benchmark, 'models/${item.model}.safetensors', stages/latents.py,
         src/shiftshot/analysis/latents.py, src/shiftshot/analysis/maps.py,
         src/shiftshot/analysis/probes.py, src/shiftshot/common, src/shiftshot/data/batches.py,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py,
         src/shiftshot/pretraining/base.py, src/shiftshot/pretraining/diva.py,
         src/shiftshot/pretraining/variational.py, src/shiftshot/report/names.py,
         src/shiftshot/report/style.py]
      params: [profile, 'profiles.${profile}.analysis.images']
      outs:
        - metrics/studies/latents_${item.model}.json: {cache: false}
      plots:
        - plots/${key}.png: {cache: false}

  reconstruct:
    foreach:
      figure14: {model: diva, data: benchmark}
      figure16: {model: diva_conv, data: benchmark}
      figure17: {model: diva_conv_mine, data: benchmark}
      figure18: {model: colour_diva, data: colour}
      figure19: {model: oracle_diva, data: benchmark}
    do:
      cmd: sh stages/run reconstruct ${key} ${item.model} ${item.data}
      deps:
        ['data/${item.data}', 'models/${item.model}.safetensors', stages/reconstruct.py,
         src/shiftshot/analysis/sheets.py, src/shiftshot/common, src/shiftshot/data/batches.py,
         src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py, src/shiftshot/nn,
         src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py,
         src/shiftshot/pretraining/base.py, src/shiftshot/pretraining/diva.py,
         src/shiftshot/pretraining/variational.py, src/shiftshot/report/names.py,
         src/shiftshot/report/style.py]
      plots:
        - plots/${key}.png: {cache: false}

  figure22:
    cmd: sh stages/run dme_codes
    deps:
      [data/benchmark, models/dme_attention.safetensors, models/dme_fc.safetensors,
       stages/dme_codes.py, src/shiftshot/analysis/maps.py, src/shiftshot/analysis/probes.py,
       src/shiftshot/analysis/tasks.py, src/shiftshot/common, src/shiftshot/data/benchmark.py,
       src/shiftshot/data/episodes.py, src/shiftshot/methods/base.py,
       src/shiftshot/methods/dme_attention.py, src/shiftshot/methods/dme_fc.py, src/shiftshot/nn,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/report/names.py, src/shiftshot/report/style.py]
    params: [profile, 'profiles.${profile}.evaluation.way', 'profiles.${profile}.analysis.episodes']
    plots:
      - plots/figure22.png: {cache: false}

  probes:
    cmd: sh stages/run probes
    deps:
      [data/benchmark, models/baseline_leo.safetensors, models/gr_leo.safetensors,
       models/entropy_leo.safetensors, stages/probes.py, src/shiftshot/analysis/maps.py,
       src/shiftshot/analysis/probes.py, src/shiftshot/analysis/tasks.py, src/shiftshot/common,
       src/shiftshot/data/benchmark.py, src/shiftshot/data/episodes.py,
       src/shiftshot/methods/base.py, src/shiftshot/methods/entropy_leo.py,
       src/shiftshot/methods/gr_leo.py, src/shiftshot/methods/leo.py, src/shiftshot/nn,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/report/names.py, src/shiftshot/report/style.py]
    params: [profile, 'profiles.${profile}.evaluation.way', 'profiles.${profile}.analysis.episodes']
    outs:
      - metrics/studies/probes.json: {cache: false}
    plots:
      - plots/reversal.png: {cache: false}

  # Tables and the report

  table1:
    cmd: sh stages/run table table1
    deps:
      [metrics/runs/diva.json, metrics/runs/classifier.json, stages/table.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table1.json: {cache: false}
    metrics:
      - metrics/table1.json: {cache: false}

  table2:
    cmd: sh stages/run table table2
    deps:
      [metrics/runs/diva.json, metrics/runs/diva_conv.json, stages/table.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table2.json: {cache: false}
    metrics:
      - metrics/table2.json: {cache: false}

  table3:
    cmd: sh stages/run table table3
    deps:
      [metrics/runs/classifier_naive.json, metrics/runs/classifier_pretraining.json,
       metrics/runs/classifier_task_specific.json, metrics/runs/diva_features_naive.json,
       metrics/runs/diva_features_pretraining.json, metrics/runs/diva_features_task_specific.json,
       metrics/runs/diva_latents_naive.json, metrics/runs/diva_latents_pretraining.json,
       metrics/runs/diva_latents_task_specific.json, metrics/runs/vae_features_naive.json,
       metrics/runs/vae_latents_naive.json, metrics/runs/baseline_leo.json, stages/table.py,
       src/shiftshot/common, src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table3.json: {cache: false}
    metrics:
      - metrics/table3.json: {cache: false}

  table4:
    cmd: sh stages/run table table4
    deps:
      [metrics/runs/oracle_diva.json, metrics/runs/oracle_classifier.json, stages/table.py,
       src/shiftshot/common, src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table4.json: {cache: false}
    metrics:
      - metrics/table4.json: {cache: false}

  table5:
    cmd: sh stages/run table table5
    deps:
      [metrics/runs/oracle_classifier_pretraining.json,
       metrics/runs/oracle_classifier_task_specific.json,
       metrics/runs/oracle_diva_features_pretraining.json,
       metrics/runs/oracle_diva_latents_pretraining.json,
       metrics/runs/oracle_diva_latents_task_specific.json, metrics/runs/meta_oracle.json,
       metrics/runs/classifier_pretraining.json, metrics/runs/classifier_task_specific.json,
       metrics/runs/diva_features_pretraining.json, metrics/runs/diva_features_task_specific.json,
       metrics/runs/diva_latents_pretraining.json, metrics/runs/diva_latents_task_specific.json,
       metrics/runs/baseline_leo.json, stages/table.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table5.json: {cache: false}
    metrics:
      - metrics/table5.json: {cache: false}

  table6:
    cmd: sh stages/run table table6
    deps:
      [metrics/runs/baseline_leo.json, metrics/runs/dme_attention.json, metrics/runs/dme_fc.json,
       stages/table.py, src/shiftshot/common, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/results.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table6.json: {cache: false}
    metrics:
      - metrics/table6.json: {cache: false}

  table7:
    cmd: sh stages/run table table7
    deps:
      [metrics/runs/baseline_leo.json, metrics/runs/gr_leo.json, stages/table.py,
       src/shiftshot/common, src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table7.json: {cache: false}
    metrics:
      - metrics/table7.json: {cache: false}

  table8:
    cmd: sh stages/run table table8
    deps:
      [metrics/runs/baseline_leo.json, metrics/runs/wbn_leo.json, metrics/runs/twbn_leo.json,
       stages/table.py, src/shiftshot/common, src/shiftshot/pipeline/launch.py,
       src/shiftshot/pipeline/results.py, src/shiftshot/pipeline/stage.py,
       src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/table8.json: {cache: false}
    metrics:
      - metrics/table8.json: {cache: false}

  baselines:
    cmd: sh stages/run table baselines
    deps:
      [metrics/runs/baseline_leo_short.json, metrics/runs/leo_tasknorm.json,
       metrics/runs/protonet.json, metrics/runs/maml.json, metrics/runs/anil.json,
       metrics/runs/baseline_pp.json, stages/table.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/tables.py]
    outs:
      - metrics/intervals/baselines.json: {cache: false}
    metrics:
      - metrics/baselines.json: {cache: false}

  studies:
    cmd: sh stages/run studies
    deps:
      [metrics/runs/baseline_leo.json, metrics/runs/baseline_leo_short.json,
       metrics/runs/leo_original.json, metrics/runs/leo_constant_code.json,
       metrics/runs/leo_no_inner_step.json, metrics/runs/diva_mine.json,
       metrics/runs/diva_mine_control.json, metrics/runs/diva_conv_mine.json,
       metrics/runs/diva_conv_mine_control.json, metrics/runs/colour_diva.json,
       metrics/runs/unfrozen_early.json, metrics/runs/unfrozen_late.json,
       metrics/runs/unfrozen_identity.json, metrics/runs/oracle_diva_latents_pretraining.json,
       metrics/runs/joined_domain.json, metrics/runs/film_domain.json, metrics/runs/gr_leo.json,
       metrics/runs/entropy_leo.json, metrics/runs/pair_leo.json, metrics/runs/aligned_leo.json,
       metrics/runs/pseudo_unseen.json, metrics/runs/pseudo_unseen_control.json,
       metrics/runs/wbn_leo.json, metrics/runs/twbn_leo.json, stages/studies.py,
       src/shiftshot/common, src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/studies.py,
       src/shiftshot/report/tables.py]
    outs:
      - metrics/studies/leo_ablations.json: {cache: false}
      - metrics/studies/mine.json: {cache: false}
      - metrics/studies/colour.json: {cache: false}
      - metrics/studies/unfrozen.json: {cache: false}
      - metrics/studies/domain_information.json: {cache: false}
      - metrics/studies/adversaries.json: {cache: false}
      - metrics/studies/alignment.json: {cache: false}
      - metrics/studies/pseudo_unseen.json: {cache: false}
      - metrics/studies/weighted_norms.json: {cache: false}

  claims:
    cmd: sh stages/run claims
    deps:
      [metrics/runs/aligned_leo.json, metrics/runs/baseline_leo.json,
       metrics/runs/baseline_leo_short.json, metrics/runs/classifier.json, metrics/runs/diva.json,
       metrics/runs/diva_conv.json, metrics/runs/diva_features_naive.json,
       metrics/runs/diva_features_task_specific.json, metrics/runs/diva_latents_naive.json,
       metrics/runs/diva_mine.json, metrics/runs/diva_mine_control.json, metrics/runs/dme_fc.json,
       metrics/runs/film_domain.json, metrics/runs/gr_leo.json, metrics/runs/joined_domain.json,
       metrics/runs/leo_constant_code.json, metrics/runs/leo_original.json,
       metrics/runs/meta_oracle.json, metrics/runs/oracle_classifier.json,
       metrics/runs/oracle_classifier_pretraining.json,
       metrics/runs/oracle_classifier_task_specific.json, metrics/runs/oracle_diva.json,
       metrics/runs/oracle_diva_features_pretraining.json,
       metrics/runs/oracle_diva_latents_pretraining.json, metrics/runs/pseudo_unseen.json,
       metrics/runs/pseudo_unseen_control.json, metrics/runs/twbn_leo.json,
       metrics/runs/unfrozen_early.json, metrics/runs/unfrozen_identity.json,
       metrics/runs/unfrozen_late.json, metrics/runs/vae_features_naive.json,
       metrics/runs/wbn_leo.json, metrics/seeds, metrics/studies/probes.json,
       metrics/studies/latents_diva.json, metrics/studies/latents_diva_conv.json, stages/claims.py,
       src/shiftshot/common, src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/claims.py,
       src/shiftshot/report/comparison.py, src/shiftshot/report/tables.py,
       src/shiftshot/training/statistics.py]
    params: [extra_seeds]
    outs:
      - metrics/claims.json: {cache: false}
      - metrics/studies/seeds.json: {cache: false}

  beyond:
    cmd: sh stages/run beyond
    deps:
      [metrics/runs/robust.json, metrics/runs/robust_unlike.json, metrics/runs/leo_shifted.json,
       metrics/runs/baseline_leo.json, metrics/runs/meta_oracle.json, metrics/ablations,
       metrics/studies/held_out.json, stages/beyond.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/beyond.py,
       src/shiftshot/report/style.py, src/shiftshot/report/tables.py,
       src/shiftshot/training/statistics.py]
    params: [runs.ablate]
    outs:
      - metrics/beyond.json: {cache: false}
      - metrics/intervals/beyond.json: {cache: false}
    plots:
      - plots/beyond.png: {cache: false}

  report:
    cmd: sh stages/run report
    deps:
      [metrics/table1.json, metrics/table2.json, metrics/table3.json, metrics/table4.json,
       metrics/table5.json, metrics/table6.json, metrics/table7.json, metrics/table8.json,
       metrics/baselines.json, metrics/intervals, metrics/studies, metrics/claims.json,
       metrics/beyond.json, metrics/runs/baseline_leo.json, metrics/runs/baseline_leo_short.json,
       metrics/runs/diva.json, plots/figure11.png, plots/figure13.png, plots/figure14.png,
       plots/figure15.png, plots/figure16.png, plots/figure17.png, plots/figure18.png,
       plots/figure19.png, plots/figure20.png, plots/figure22.png, plots/reversal.png,
       plots/beyond.png, src/shiftshot/report/published.csv, stages/report.py, src/shiftshot/common,
       src/shiftshot/pipeline/launch.py, src/shiftshot/pipeline/results.py,
       src/shiftshot/pipeline/stage.py, src/shiftshot/report/comparison.py,
       src/shiftshot/report/document.py, src/shiftshot/report/names.py,
       src/shiftshot/report/tables.py, src/shiftshot/report/thesis.py,
       src/shiftshot/training/statistics.py]
    outs:
      - plots/report.html: {cache: false}
      - plots/tables.tex: {cache: false}
      - docs/results.md: {cache: false}
