# The study, in the thesis's order. docs/architecture.md explains the scheme, in short:
# - `check` writes each other stage's stamp: its settings, and a digest of the code that it can reach.
# - A `fit_` stage trains. The stage of the same name without `fit_` scores what it trained.
# - `meta.minutes` is the rough cost of a group's longest run, by which `shiftshot repro` plans its work.
stages:
  check:
    cmd: sh stages/run check
    deps: [params.yaml, src, stages]
    params: [{stages/watch.yaml: ['${data.source}']}]
    outs: [{.stamps: &uncached {cache: false}}, models/embeddings/scratch.safetensors]

  # 5.1 Corrupted-Omniglot and Baseline LEO
  data: {cmd: sh stages/run data, meta: {minutes: 0.7}, deps: [.stamps/data], outs: [data/benchmark]}
  figure11: {cmd: sh stages/run domain_sheet, deps: [.stamps/domain_sheet, data/benchmark], plots: [{plots/figure11.png: *uncached}]}
  fit_train:
    foreach: ${runs.train}
    do: &fit
      cmd: sh stages/run few_shot.fit '${key}'
      meta: {minutes: 20}
      deps: ['.stamps/few_shot.fit-${key}', data/benchmark]
      outs: ['models/${key}.safetensors', 'models/runs/${key}']
      plots: &curve [{'plots/curves/${key}.csv': &loss {cache: false, x: step, y: loss}}]
  train:
    foreach: ${runs.train}
    do: &score
      cmd: sh stages/run few_shot.score '${key}'
      meta: {minutes: 0.7}
      deps: ['.stamps/few_shot.score-${key}', data/benchmark, 'models/${key}.safetensors', 'models/runs/${key}']
      plots: &result [{'metrics/runs/${key}.json': &by_domain {cache: false, template: bar_horizontal, x: accuracy, y: domain}}]
  fit_reseed:
    foreach: ${extra_seeds}
    do:
      cmd: sh stages/run reseed.fit '${item}'
      meta: {minutes: 20}
      deps: ['.stamps/reseed.fit-${item}', data/benchmark]
      outs: ['models/seeds/baseline_leo_${item}.safetensors', 'models/runs/seeds/baseline_leo_${item}']
      plots: [{'plots/curves/seeds/baseline_leo_${item}.csv': *loss}]
  reseed:
    foreach: ${extra_seeds}
    do:
      cmd: sh stages/run reseed.score '${item}'
      deps: ['.stamps/reseed.score-${item}', data/benchmark, 'models/seeds/baseline_leo_${item}.safetensors',
             'models/runs/seeds/baseline_leo_${item}']
      plots: [{'metrics/seeds/baseline_leo_${item}.json': *by_domain}]
  fit_leo_switches: {cmd: sh stages/run leo_switches.fit, deps: [.stamps/leo_switches.fit, data/benchmark], outs: [models/leo_switches]}
  leo_switches:
    cmd: sh stages/run leo_switches.score
    deps: [.stamps/leo_switches.score, data/benchmark, models/leo_switches]
    outs: [{metrics/studies/leo_switches.json: *uncached}]

  # 5.2 and 5.4.1 Pre-training, and what DIVA's latents hold
  colour_data: {cmd: sh stages/run colour_data, deps: [.stamps/colour_data], outs: [data/colour]}
  fit_classifier:
    foreach: ${runs.classifier}
    do:
      <<: *fit
      cmd: sh stages/run classifier.fit '${key}'
      meta: {minutes: 40}
      deps: ['.stamps/classifier.fit-${key}', data/benchmark]
      outs: ['models/${key}.safetensors', 'models/runs/${key}', 'models/embeddings/${key}.safetensors',
             'models/embeddings/${key}_early.safetensors']
  classifier:
    foreach: ${runs.classifier}
    do:
      cmd: sh stages/run classifier.score '${key}'
      deps: ['.stamps/classifier.score-${key}', data/benchmark, 'models/${key}.safetensors', 'models/runs/${key}']
      plots: *result
  fit_diva:
    foreach: ${runs.diva}
    do: &fit_diva
      <<: *fit
      cmd: sh stages/run diva.fit '${key}'
      meta: {minutes: 35}
      deps: ['.stamps/diva.fit-${key}', data/benchmark]
  diva:
    foreach: ${runs.diva}
    do:
      cmd: sh stages/run diva.score '${key}'
      deps: ['.stamps/diva.score-${key}', data/benchmark, 'models/${key}.safetensors', 'models/runs/${key}']
      outs: ['models/embeddings/${key}_features.safetensors', 'models/embeddings/${key}_latents.safetensors']
      plots: *result
  fit_other:
    foreach: {vae: {script: vae, data: benchmark}, diva_conv: {script: diva, data: benchmark}, colour_diva: {script: diva, data: colour}}
    do:
      <<: *fit_diva
      cmd: sh stages/run ${item.script}.fit ${key}
      deps: ['.stamps/${item.script}.fit-${key}', 'data/${item.data}']
  vae:
    cmd: sh stages/run vae.describe
    deps: [.stamps/vae.describe, models/vae.safetensors, models/runs/vae]
    outs: [models/embeddings/vae_features.safetensors, models/embeddings/vae_latents.safetensors, {metrics/runs/vae.json: *uncached}]
  diva_conv:
    cmd: sh stages/run diva.score diva_conv
    deps: [.stamps/diva.score-diva_conv, data/benchmark, models/diva_conv.safetensors, models/runs/diva_conv]
    plots: [{metrics/runs/diva_conv.json: *by_domain}]
  colour_diva:
    cmd: sh stages/run diva.score colour_diva
    deps: [.stamps/diva.score-colour_diva, data/colour, models/colour_diva.safetensors, models/runs/colour_diva]
    plots: [{metrics/runs/colour_diva.json: *by_domain}]
  fit_mine:
    foreach: ${runs.mine}
    do:
      <<: *fit
      cmd: sh stages/run mine.fit '${key}'
      meta: {minutes: 4}
      deps: ['.stamps/mine.fit-${key}', data/benchmark, 'models/${item.refines}.safetensors']
  mine:
    foreach: ${runs.mine}
    do:
      cmd: sh stages/run mine.score '${key}'
      deps: ['.stamps/mine.score-${key}', data/benchmark, 'models/${key}.safetensors', 'models/runs/${key}']
      plots: *result
  latents:
    foreach: {figure13: diva, figure15: diva_conv, figure20: oracle_diva}
    do:
      cmd: sh stages/run latents ${key} ${item}
      deps: ['.stamps/latents-${key}-${item}', data/benchmark, 'models/${item}.safetensors']
      outs: [{'metrics/studies/latents_${item}.json': *uncached}]
      plots: &figure [{'plots/${key}.png': *uncached}]
  latents_by_seed:
    foreach: ${runs.diva}
    do:
      cmd: sh stages/run latents.by_seed '${key}'
      deps: ['.stamps/latents.by_seed-${key}', data/benchmark, 'models/${key}.safetensors', 'models/runs/${key}']
      outs: [{'metrics/seeds/latents_${key}.json': *uncached}]
  reconstruct:
    foreach:
      figure14: {model: diva, data: benchmark}
      figure16: {model: diva_conv, data: benchmark}
      figure17: {model: diva_conv_mine, data: benchmark}
      figure18: {model: colour_diva, data: colour}
      figure19: {model: oracle_diva, data: benchmark}
    do:
      cmd: sh stages/run reconstruct ${key} ${item.model} ${item.data}
      deps: ['.stamps/reconstruct-${key}-${item.model}-${item.data}', 'data/${item.data}', 'models/${item.model}.safetensors']
      plots: *figure

  # 5.3 and 5.4 LEO on pre-trained embeddings, and with DIVA's domain latent
  fit_reuse:
    foreach: ${runs.reuse}
    do: &fit_head
      <<: *fit
      meta: {minutes: 1.5}
      deps: ['.stamps/few_shot.fit-${key}', data/benchmark, 'models/embeddings/${item.embedding}.safetensors']
  reuse: {foreach: '${runs.reuse}', do: *score}
  fit_inform: {foreach: '${runs.inform}', do: *fit_head}
  inform: {foreach: '${runs.inform}', do: *score}

  # 6 LEO's extensions: the Disentangling Meta-Encoder, adversaries and weighted norms
  fit_extend: {foreach: '${runs.extend}', do: *fit}
  extend: {foreach: '${runs.extend}', do: *score}
  fit_vary: {foreach: '${runs.vary}', do: *fit}
  vary: {foreach: '${runs.vary}', do: *score}
  figure22:
    cmd: sh stages/run dme_codes
    deps: [.stamps/dme_codes, data/benchmark, models/dme_attention.safetensors, models/dme_fc.safetensors]
    plots: [{plots/figure22.png: *uncached}]
  probes:
    cmd: sh stages/run probes
    deps: [.stamps/probes, data/benchmark, models/baseline_leo.safetensors, models/gr_leo.safetensors,
           models/entropy_leo.safetensors, models/seeds]
    outs: [{metrics/studies/probes.json: *uncached}]
    plots: [{plots/reversal.png: *uncached}]
  align:
    cmd: sh stages/run align
    deps: [.stamps/align, data/benchmark, models/gr_leo.safetensors, models/runs/gr_leo]
    plots: [{metrics/runs/aligned_leo.json: *by_domain}]
  reversal:
    cmd: sh stages/run reversal
    deps: [.stamps/reversal, data/benchmark, models/gr_leo_short.safetensors, models/runs/gr_leo_short,
           models/gr_leo_short_control.safetensors, models/runs/gr_leo_short_control]
    outs: [{metrics/studies/reversal.json: *uncached}]

  # The runs behind the closer claims, again with `extra_seeds`. Beside a run is its script, or its embedding's run.
  fit_repeat_diva:
    matrix: {run: [diva, diva_conv, oracle_diva], seed: '${extra_seeds}'}
    cmd: sh stages/run repeat.fit diva ${item.run} ${item.seed}
    meta: {minutes: 35}
    deps: ['.stamps/repeat.fit-diva-${item.run}-${item.seed}', data/benchmark]
    outs: ['models/repeats/${item.run}/${item.seed}.safetensors', 'models/runs/repeats/${item.run}/${item.seed}']
    plots: [{'plots/curves/repeats/${item.run}/${item.seed}.csv': *loss}]
  fit_repeat:
    foreach: {meta_oracle: few_shot}
    do: &fit_repeat
      cmd: sh stages/run repeat.fit ${item} ${key}
      meta: {minutes: 30}
      deps: ['.stamps/repeat.fit-${item}-${key}', data/benchmark]
      outs: ['models/repeats/${key}', 'models/runs/repeats/${key}']
      plots: [{'plots/curves/repeats/${key}': *loss}]
  fit_repeat_classifier:
    foreach: {classifier: classifier, identity_classifier: classifier, oracle_classifier: classifier}
    do: {<<: *fit_repeat, outs: ['models/repeats/${key}', 'models/runs/repeats/${key}', 'models/embeddings/repeats/${key}']}
  fit_repeat_head:
    foreach: &heads
      {diva_features_naive: diva, diva_features_task_specific: diva, diva_latents_naive: diva, joined_domain: oracle_diva,
       oracle_diva_features_pretraining: oracle_diva, oracle_diva_latents_pretraining: oracle_diva,
       oracle_classifier_pretraining: oracle_classifier, oracle_classifier_task_specific: oracle_classifier,
       unfrozen_early: classifier, unfrozen_late: classifier, unfrozen_identity: identity_classifier}
    do:
      <<: *fit_repeat
      cmd: sh stages/run repeat.fit_head ${key} ${item}
      meta: {minutes: 5}
      deps: ['.stamps/repeat.fit_head-${key}-${item}', data/benchmark, 'models/embeddings/repeats/${item}']
  repeat:
    foreach: {meta_oracle: few_shot, diva_conv: diva, oracle_classifier: classifier}
    do: &repeat
      cmd: sh stages/run repeat.score ${item} ${key}
      deps: ['.stamps/repeat.score-${item}-${key}', data/benchmark, 'models/repeats/${key}', 'models/runs/repeats/${key}',
             'metrics/runs/${key}.json']
      outs: [{'metrics/repeats/${key}.json': *uncached}]
  repeat_diva:
    foreach: {diva: diva, oracle_diva: diva}
    do: {<<: *repeat, outs: [{'metrics/repeats/${key}.json': *uncached}, 'models/embeddings/repeats/${key}']}
  repeat_head:
    foreach: *heads
    do:
      <<: *repeat
      cmd: sh stages/run repeat.score few_shot ${key}
      deps: ['.stamps/repeat.score-few_shot-${key}', data/benchmark, 'models/repeats/${key}', 'models/runs/repeats/${key}',
             'metrics/runs/${key}.json']
  repeat_baseline:
    cmd: sh stages/run repeat.baseline
    deps: [.stamps/repeat.baseline, metrics/runs/baseline_leo.json, metrics/seeds]
    outs: [{metrics/repeats/baseline_leo.json: *uncached}]
  latents_of_repeats:
    foreach: [diva, diva_conv]
    do:
      cmd: sh stages/run latents.of_repeats ${item}
      deps: ['.stamps/latents.of_repeats-${item}', data/benchmark, 'models/repeats/${item}']
      outs: [{'metrics/repeats/latents_${item}.json': *uncached}]

  # Beyond the thesis: `robust`, and your own `experiment`
  shift_data: {cmd: sh stages/run shift_data, deps: [.stamps/shift_data, data/benchmark], outs: [data/shifts]}
  fit_robust: {foreach: '${runs.robust}', do: {<<: *fit, meta: {minutes: 50}}}
  robust:
    foreach: ${runs.robust}
    do:
      cmd: sh stages/run robust.score '${key}'
      deps: ['.stamps/robust.score-${key}', data/benchmark, data/shifts, 'models/${key}.safetensors', 'models/runs/${key}']
      plots: *result
  fit_ablate:
    foreach: ${runs.ablate}
    do:
      cmd: sh stages/run few_shot.fit 'ablations/${key}'
      meta: {minutes: 9}
      deps: ['.stamps/few_shot.fit-ablations-${key}', data/benchmark]
      outs: ['models/ablations/${key}.safetensors', 'models/runs/ablations/${key}']
      plots: [{'plots/curves/ablations/${key}.csv': *loss}]
  ablate:
    foreach: ${runs.ablate}
    do:
      cmd: sh stages/run robust.ablation 'ablations/${key}'
      deps: ['.stamps/robust.ablation-ablations-${key}', data/shifts, 'models/ablations/${key}.safetensors',
             'models/runs/ablations/${key}']
      outs: [{'metrics/ablations/${key}.json': *uncached}]
  held_out:
    cmd: sh stages/run held_out
    deps: [.stamps/held_out, data/shifts, models/baseline_leo.safetensors, models/robust.safetensors]
    outs: [{metrics/studies/held_out.json: *uncached}]
  fit_experiment:
    cmd: sh stages/run few_shot.fit experiment
    meta: {minutes: 1}
    deps: [.stamps/few_shot.fit-experiment, data/benchmark, 'models/embeddings/${embedding}.safetensors']
    outs: [models/experiment.safetensors, models/runs/experiment]
    plots: [{plots/curves/experiment.csv: *loss}]
  experiment:
    cmd: sh stages/run experiment
    deps: [.stamps/experiment, data/benchmark, models/experiment.safetensors, models/runs/experiment]
    metrics: [{metrics/experiment.json: *uncached}]
    plots: [{metrics/runs/experiment.json: *by_domain}]

  # Tables, claims and the report
  table1: {cmd: sh stages/run table table1, metrics: [{metrics/table1.json: *uncached}], outs: [{metrics/intervals/table1.json: *uncached}],
    deps: [.stamps/table-table1, metrics/runs/diva.json, metrics/runs/classifier.json, metrics/repeats/diva.json]}
  table2: {cmd: sh stages/run table table2, metrics: [{metrics/table2.json: *uncached}], outs: [{metrics/intervals/table2.json: *uncached}],
    deps: [.stamps/table-table2, metrics/runs/diva.json, metrics/runs/diva_conv.json, metrics/repeats/diva.json,
           metrics/repeats/diva_conv.json]}
  table3: {cmd: sh stages/run table table3, metrics: [{metrics/table3.json: *uncached}], outs: [{metrics/intervals/table3.json: *uncached}],
    deps: [.stamps/table-table3, metrics/runs/classifier_naive.json, metrics/runs/classifier_pretraining.json,
           metrics/runs/classifier_task_specific.json, metrics/runs/diva_features_naive.json,
           metrics/runs/diva_features_pretraining.json, metrics/runs/diva_features_task_specific.json,
           metrics/runs/diva_latents_naive.json, metrics/runs/diva_latents_pretraining.json,
           metrics/runs/diva_latents_task_specific.json, metrics/runs/vae_features_naive.json,
           metrics/runs/vae_latents_naive.json, metrics/runs/baseline_leo.json, metrics/repeats/diva_features_naive.json,
           metrics/repeats/diva_features_task_specific.json, metrics/repeats/diva_latents_naive.json,
           metrics/repeats/baseline_leo.json]}
  table4: {cmd: sh stages/run table table4, metrics: [{metrics/table4.json: *uncached}], outs: [{metrics/intervals/table4.json: *uncached}],
    deps: [.stamps/table-table4, metrics/runs/oracle_diva.json, metrics/runs/oracle_classifier.json,
           metrics/repeats/oracle_diva.json, metrics/repeats/oracle_classifier.json]}
  table5: {cmd: sh stages/run table table5, metrics: [{metrics/table5.json: *uncached}], outs: [{metrics/intervals/table5.json: *uncached}],
    deps: [.stamps/table-table5, metrics/runs/oracle_classifier_pretraining.json,
           metrics/runs/oracle_classifier_task_specific.json, metrics/runs/oracle_diva_features_pretraining.json,
           metrics/runs/oracle_diva_latents_pretraining.json, metrics/runs/oracle_diva_latents_task_specific.json,
           metrics/runs/meta_oracle.json, metrics/runs/classifier_pretraining.json, metrics/runs/classifier_task_specific.json,
           metrics/runs/diva_features_pretraining.json, metrics/runs/diva_features_task_specific.json,
           metrics/runs/diva_latents_pretraining.json, metrics/runs/diva_latents_task_specific.json,
           metrics/runs/baseline_leo.json, metrics/repeats/oracle_classifier_pretraining.json,
           metrics/repeats/oracle_classifier_task_specific.json, metrics/repeats/oracle_diva_features_pretraining.json,
           metrics/repeats/oracle_diva_latents_pretraining.json, metrics/repeats/meta_oracle.json,
           metrics/repeats/diva_features_task_specific.json, metrics/repeats/baseline_leo.json]}
  table6: {cmd: sh stages/run table table6, metrics: [{metrics/table6.json: *uncached}], outs: [{metrics/intervals/table6.json: *uncached}],
    deps: [.stamps/table-table6, metrics/runs/baseline_leo.json, metrics/runs/dme_attention.json, metrics/runs/dme_fc.json,
           metrics/repeats/baseline_leo.json]}
  table7: {cmd: sh stages/run table table7, metrics: [{metrics/table7.json: *uncached}], outs: [{metrics/intervals/table7.json: *uncached}],
    deps: [.stamps/table-table7, metrics/runs/baseline_leo.json, metrics/runs/gr_leo.json, metrics/repeats/baseline_leo.json]}
  table8: {cmd: sh stages/run table table8, metrics: [{metrics/table8.json: *uncached}], outs: [{metrics/intervals/table8.json: *uncached}],
    deps: [.stamps/table-table8, metrics/runs/baseline_leo.json, metrics/runs/wbn_leo.json, metrics/runs/twbn_leo.json,
           metrics/repeats/baseline_leo.json]}
  baselines: {cmd: sh stages/run table baselines, metrics: [{metrics/baselines.json: *uncached}], outs: [{metrics/intervals/baselines.json: *uncached}],
    deps: [.stamps/table-baselines, metrics/runs/baseline_leo_short.json, metrics/runs/leo_tasknorm.json,
           metrics/runs/protonet.json, metrics/runs/maml.json, metrics/runs/anil.json, metrics/runs/baseline_pp.json]}
  studies:
    cmd: sh stages/run studies
    deps: [.stamps/studies, metrics/runs, metrics/repeats]
    outs: [{metrics/studies/leo_ablations.json: *uncached}, {metrics/studies/mine.json: *uncached},
           {metrics/studies/colour.json: *uncached}, {metrics/studies/unfrozen.json: *uncached},
           {metrics/studies/domain_information.json: *uncached}, {metrics/studies/adversaries.json: *uncached},
           {metrics/studies/alignment.json: *uncached}, {metrics/studies/pseudo_unseen.json: *uncached},
           {metrics/studies/weighted_norms.json: *uncached}]
  claims:
    cmd: sh stages/run claims
    deps: [.stamps/claims, metrics/runs, metrics/repeats, metrics/seeds, metrics/studies/probes.json, metrics/studies/reversal.json,
           metrics/studies/latents_diva.json, metrics/studies/latents_diva_conv.json, metrics/studies/latents_oracle_diva.json]
    outs: [{metrics/claims.json: *uncached}, {metrics/studies/seeds.json: *uncached}]
  budgets:
    cmd: sh stages/run budgets
    deps: [.stamps/budgets, metrics/runs, metrics/repeats]
    outs: [{metrics/studies/budgets.json: *uncached}, {plots/budgets.png: *uncached}]
  beyond:
    cmd: sh stages/run beyond
    deps: [.stamps/beyond, metrics/runs/robust.json, metrics/runs/robust_unlike.json, metrics/runs/leo_shifted.json,
           metrics/runs/robust_matched.json, metrics/runs/baseline_leo.json, metrics/runs/baseline_leo_short.json,
           metrics/runs/meta_oracle.json, metrics/repeats/baseline_leo.json, metrics/repeats/meta_oracle.json,
           metrics/ablations, metrics/studies/held_out.json]
    outs: [{metrics/beyond.json: *uncached}, {metrics/intervals/beyond.json: *uncached}]
    plots: [{plots/beyond.png: *uncached}]
  report:
    cmd: sh stages/run report
    deps: [.stamps/report, metrics/runs, metrics/repeats, metrics/studies, metrics/intervals,
           metrics/claims.json, metrics/beyond.json, metrics/baselines.json, metrics/table1.json, metrics/table2.json,
           metrics/table3.json, metrics/table4.json, metrics/table5.json, metrics/table6.json, metrics/table7.json,
           metrics/table8.json, plots/figure11.png, plots/figure13.png, plots/figure14.png, plots/figure15.png,
           plots/figure16.png, plots/figure17.png, plots/figure18.png, plots/figure19.png, plots/figure20.png,
           plots/figure22.png, plots/reversal.png, plots/budgets.png, plots/beyond.png]
    outs: [{plots/report.html: *uncached}, {plots/tables.tex: *uncached}, {docs/results.md: *uncached}]
    plots: [{plots/cells.png: *uncached}, {plots/claims.png: *uncached}]
