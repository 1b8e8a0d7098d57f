# The study. docs/architecture.md explains the scheme, in short:
# - `check` writes each other stage's stamp: its settings, and a digest of the code that it can reach.
# - A `fit_` stage trains. The stage of the same name without `fit_` scores what it trained.
# - A stage that reads data or a model depends on its receipt, a digest that git keeps.
# - `meta.minutes` is the rough cost of one seed of a group's longest run.
stages:
  check:
    cmd: sh stages/run check
    deps: [params.yaml, src, stages]
    params: [{stages/watch.yaml: ['${data.source}']}]
    outs: [{.stamps: {cache: false, persist: true}}, {.work/checked: &uncached {cache: false}}]

  # Your own run. DVC takes the stages in this file's order, so this one and its inputs come first.
  experiment:
    cmd: sh stages/run few_shot.experiment
    meta: {minutes: 0.7}
    deps: [.stamps/few_shot.experiment, &data .receipts/benchmark.csv, .receipts/runs/experiment.csv]
    metrics: [{metrics/experiment.json: *uncached}]
    plots: [{metrics/runs/experiment.json: {cache: false, template: bar_horizontal, x: accuracy, y: domain}}]
  fit_experiment:
    cmd: sh stages/run few_shot.fit experiment
    meta: {minutes: 1}
    deps: [.stamps/few_shot.fit-experiment, *data, '.receipts/embeddings/${embedding}.csv']
    outs: [models/experiment.safetensors, models/runs/experiment, {.receipts/runs/experiment.csv: *uncached}]
    plots: [{plots/curves/experiment.csv: {cache: false, x: step, y: loss}}]

  # 5.1 Corrupted-Omniglot and Baseline LEO
  data: {cmd: sh stages/run data, meta: {minutes: 0.7}, deps: [.stamps/data], outs: [data/benchmark, {.receipts/benchmark.csv: *uncached}]}
  figure11: {cmd: sh stages/run sheets.domains, deps: [.stamps/sheets.domains, *data], outs: [{plots/figure11.png: *uncached}]}
  fit_train:
    foreach: ${runs.train}
    do: &fit
      cmd: sh stages/run few_shot.fit '${key}'
      meta: {minutes: 30}
      deps: ['.stamps/few_shot.fit-${key}', *data]
      outs: ['models/${key}.safetensors', 'models/runs/${key}', 'plots/curves/${key}.csv',
             {'.receipts/runs/${key}.csv': *uncached}]
  train:
    foreach: ${runs.train}
    do: &score
      cmd: sh stages/run few_shot.score '${key}'
      meta: {minutes: 0.7}
      deps: ['.stamps/few_shot.score-${key}', *data, &model '.receipts/runs/${key}.csv']
      outs: [{'metrics/runs/${key}.json': *uncached}]
  fit_leo_switches:
    cmd: sh stages/run leo_switches.fit
    deps: [.stamps/leo_switches.fit, *data]
    outs: [models/leo_switches,
           {.receipts/leo_switches.csv: *uncached}]
  leo_switches:
    cmd: sh stages/run leo_switches.score
    deps: [.stamps/leo_switches.score, *data, .receipts/leo_switches.csv]
    outs: [{metrics/studies/leo_switches.json: *uncached}]

  # 5.2 and 5.4.1 Pre-training, and what DIVA's latents hold
  colour_data: {cmd: sh stages/run data.colour, deps: [.stamps/data.colour], outs: [data/colour, {.receipts/colour.csv: *uncached}]}
  fit_diva:
    foreach: ${runs.diva}
    do: &pretrain {<<: *fit, cmd: "sh stages/run pretraining.fit '${key}'", meta: {minutes: 25}, deps: ['.stamps/pretraining.fit-${key}', *data]}
  diva:
    foreach: ${runs.diva}
    do: &score_pretrained {<<: *score, cmd: "sh stages/run pretraining.score '${key}'", deps: ['.stamps/pretraining.score-${key}', *data, *model]}
  fit_conv: {foreach: '${runs.conv}', do: *pretrain}
  conv: {foreach: '${runs.conv}', do: *score_pretrained}
  fit_classifier: {foreach: '${runs.classifier}', do: {<<: *pretrain, meta: {minutes: 16}}}
  classifier: {foreach: '${runs.classifier}', do: *score_pretrained}
  fit_other:
    foreach: &others {vae: benchmark, diva_conv: benchmark, colour_diva: colour}
    do: {<<: *pretrain, deps: ['.stamps/pretraining.fit-${key}', '.receipts/${item}.csv']}
  other: {foreach: *others, do: {<<: *score_pretrained, deps: ['.stamps/pretraining.score-${key}', '.receipts/${item}.csv', *model]}}
  embed_diva:
    foreach: ${runs.diva}
    do: &embed
      cmd: sh stages/run pretraining.embed '${key}'
      deps: ['.stamps/pretraining.embed-${key}', *model]
      outs: ['models/embeddings/${key}_features.safetensors', 'models/embeddings/${key}_latents.safetensors',
             {'.receipts/embeddings/${key}_features.csv': *uncached}, {'.receipts/embeddings/${key}_latents.csv': *uncached}]
  embed_other: {foreach: {vae: benchmark}, do: *embed}
  embed_classifier:
    foreach: ${runs.classifier}
    do:
      <<: *embed
      outs: ['models/embeddings/${key}.safetensors', 'models/embeddings/${key}_early.safetensors',
             {'.receipts/embeddings/${key}.csv': *uncached}, {'.receipts/embeddings/${key}_early.csv': *uncached}]
  fit_mine:
    foreach: ${runs.mine}
    do: {<<: *fit, cmd: "sh stages/run mine.fit '${key}'", meta: {minutes: 0.7}, deps: ['.stamps/mine.fit-${key}', *data, '.receipts/runs/${item.refines}.csv']}
  mine: {foreach: '${runs.mine}', do: {<<: *score, cmd: "sh stages/run mine.score '${key}'", deps: ['.stamps/mine.score-${key}', *data, *model]}}
  latents:
    foreach: {figure13: diva, figure15: diva_conv, figure20: oracle_diva}
    do:
      cmd: sh stages/run latents ${key} ${item}
      deps: ['.stamps/latents-${key}-${item}', *data, '.receipts/runs/${item}.csv']
      outs: [{'metrics/studies/latents_${item}.json': *uncached}, {'plots/${key}.png': *uncached}]
  probe_colour:
    cmd: sh stages/run latents.colour
    deps: [.stamps/latents.colour, .receipts/colour.csv, .receipts/runs/colour_diva.csv]
    outs: [{metrics/probes/colour_diva.json: *uncached}]
  reconstruct:
    foreach:
      figure14: {model: diva, data: benchmark}
      figure16: {model: diva_conv, data: benchmark}
      figure17: {model: diva_conv_mine, data: benchmark}
      figure18: {model: colour_diva, data: colour}
      figure19: {model: oracle_diva, data: benchmark}
    do:
      cmd: sh stages/run sheets.reconstructions ${key} ${item.model} ${item.data}
      deps: ['.stamps/sheets.reconstructions-${key}-${item.model}-${item.data}', '.receipts/${item.data}.csv', '.receipts/runs/${item.model}.csv']
      outs: [{'plots/${key}.png': *uncached}]

  # 5.3 and 5.4 LEO on pre-trained embeddings, and with DIVA's domain latent
  fit_reuse:
    foreach: ${runs.reuse}
    do: &fit_head {<<: *fit, meta: {minutes: 9}, deps: ['.stamps/few_shot.fit-${key}', *data, '.receipts/embeddings/${item.embedding}.csv']}
  reuse: {foreach: '${runs.reuse}', do: *score}
  fit_inform: {foreach: '${runs.inform}', do: {<<: *fit_head, meta: {minutes: 0.9}}}
  inform: {foreach: '${runs.inform}', do: *score}

  # 6 LEO's extensions: the Disentangling Meta-Encoder, adversaries and weighted norms
  fit_extend: {foreach: '${runs.extend}', do: &fit_extension {<<: *fit, meta: {minutes: 21}}}
  extend: {foreach: '${runs.extend}', do: *score}
  fit_vary: {foreach: '${runs.vary}', do: *fit_extension}
  vary: {foreach: '${runs.vary}', do: *score}
  fit_propose: {foreach: '${runs.propose}', do: {<<: *fit, meta: {minutes: 9}}}
  propose:
    foreach: ${runs.propose}
    do: {<<: *score, cmd: "sh stages/run few_shot.propose '${key}'", meta: {minutes: 2}, deps: ['.stamps/few_shot.propose-${key}', *data, *model]}
  probe:
    foreach: [baseline_leo, gr_leo, entropy_leo, gr_leo_short, gr_leo_short_control, gr_leo_weak, dme_attention, dme_fc, dme_fc_short]
    do:
      cmd: sh stages/run probes ${item}
      deps: ['.stamps/probes-${item}', *data, '.receipts/runs/${item}.csv']
      outs: [{'metrics/probes/${item}.json': *uncached}]
  figure22:
    cmd: sh stages/run probes.codes
    deps: [.stamps/probes.codes, metrics/probes/dme_attention.json, metrics/probes/dme_fc.json]
    outs: [{plots/figure22.png: *uncached}]
  reversal:
    cmd: sh stages/run probes.reversal
    deps: [.stamps/probes.reversal, metrics/probes/baseline_leo.json, metrics/probes/gr_leo.json, metrics/probes/entropy_leo.json]
    outs: [{plots/reversal.png: *uncached}]
  align: {cmd: sh stages/run few_shot.align, deps: [.stamps/few_shot.align, *data, .receipts/runs/gr_leo_weak.csv], outs: [{metrics/runs/aligned_leo.json: *uncached}]}

  # The runs behind the closer claims, again with `extra_seeds`. Beside a run is its script, or its embedding's run.
  fit_repeat:
    foreach: &repeated
      {baseline_leo: few_shot, meta_oracle: few_shot, diva: pretraining, diva_conv: pretraining, oracle_diva: pretraining,
       classifier: pretraining, oracle_classifier: pretraining, identity_classifier: pretraining}
    do: &fit_repeat
      cmd: sh stages/run ${item}.fit repeats/${key}
      meta: {minutes: 25}
      deps: ['.stamps/${item}.fit-repeats-${key}', *data]
      outs: ['models/repeats/${key}.safetensors', 'models/runs/repeats/${key}', 'plots/curves/repeats/${key}.csv',
             {&repeats '.receipts/runs/repeats/${key}.csv': *uncached}]
  repeat:
    foreach: *repeated
    do: &repeat
      cmd: sh stages/run ${item}.score repeats/${key}
      deps: ['.stamps/${item}.score-repeats-${key}', *data, *repeats, 'metrics/runs/${key}.json']
      outs: [{'metrics/repeats/${key}.json': *uncached}]
  embed_repeat:
    foreach: [diva, oracle_diva, classifier, oracle_classifier, identity_classifier]
    do:
      cmd: sh stages/run pretraining.embed repeats/${item}
      deps: ['.stamps/pretraining.embed-repeats-${item}', '.receipts/runs/repeats/${item}.csv']
      outs: ['models/embeddings/repeats/${item}',
             {'.receipts/embeddings/repeats/${item}.csv': *uncached}]
  fit_repeat_head:
    foreach: &heads
      {diva_features_naive: diva, diva_features_task_specific: diva, diva_latents_naive: diva, joined_domain: oracle_diva,
       oracle_diva_features_pretraining: oracle_diva, oracle_diva_latents_pretraining: oracle_diva,
       oracle_classifier_pretraining: oracle_classifier, oracle_classifier_task_specific: oracle_classifier,
       unfrozen_early: classifier, unfrozen_late: classifier, unfrozen_identity: identity_classifier}
    do:
      <<: *fit_repeat
      cmd: sh stages/run few_shot.fit repeats/${key} ${item}
      meta: {minutes: 2}
      deps: ['.stamps/few_shot.fit-repeats-${key}-${item}', *data, '.receipts/embeddings/repeats/${item}.csv']
  repeat_head:
    foreach: *heads
    do:
      <<: *repeat
      cmd: sh stages/run few_shot.score repeats/${key}
      deps: ['.stamps/few_shot.score-repeats-${key}', *data, *repeats, 'metrics/runs/${key}.json']
  repeat_probe:
    cmd: sh stages/run probes repeats/baseline_leo
    deps: [.stamps/probes-repeats-baseline_leo, *data, .receipts/runs/repeats/baseline_leo.csv]
    outs: [{metrics/probes/repeats/baseline_leo.json: *uncached}]
  repeat_latents:
    foreach: [diva, diva_conv]
    do:
      cmd: sh stages/run latents.repeats ${item}
      deps: ['.stamps/latents.repeats-${item}', *data, '.receipts/runs/repeats/${item}.csv']
      outs: [{'metrics/repeats/latents_${item}.json': *uncached}]

  # Beyond the thesis: `robust`
  shift_data: {cmd: sh stages/run data.shifts, deps: [.stamps/data.shifts, *data], outs: [data/shifts, {&shifts .receipts/shifts.csv: *uncached}]}
  fit_robust: {foreach: '${runs.robust}', do: {<<: *fit, meta: {minutes: 34}}}
  robust:
    foreach: ${runs.robust}
    do: {<<: *score, cmd: "sh stages/run robust.score '${key}'", deps: ['.stamps/robust.score-${key}', *data, *shifts, *model]}
  fit_ablate:
    foreach: ${runs.ablate}
    do:
      cmd: sh stages/run few_shot.fit 'ablations/${key}'
      meta: {minutes: 4}
      deps: ['.stamps/few_shot.fit-ablations-${key}', *data]
      outs: ['models/ablations/${key}.safetensors', 'models/runs/ablations/${key}', 'plots/curves/ablations/${key}.csv',
             {'.receipts/runs/ablations/${key}.csv': *uncached}]
  ablate:
    foreach: ${runs.ablate}
    do:
      cmd: sh stages/run robust.ablation 'ablations/${key}'
      deps: ['.stamps/robust.ablation-ablations-${key}', *shifts, '.receipts/runs/ablations/${key}.csv']
      outs: [{'metrics/ablations/${key}.json': *uncached}]
  held_out:
    foreach: [baseline_leo, robust]
    do:
      cmd: sh stages/run robust.held_out ${item}
      deps: ['.stamps/robust.held_out-${item}', *shifts, '.receipts/runs/${item}.csv']
      outs: [{'metrics/held_out/${item}.json': *uncached}]

  # Tables, claims and the report
  table1: {cmd: sh stages/run tables.table table1, metrics: [{metrics/table1.json: *uncached}], outs: [{metrics/intervals/table1.json: *uncached}],
    deps: [.stamps/tables.table-table1, metrics/runs/diva.json, metrics/runs/classifier.json, metrics/repeats/diva.json,
           metrics/repeats/classifier.json]}
  table2: {cmd: sh stages/run tables.table table2, metrics: [{metrics/table2.json: *uncached}], outs: [{metrics/intervals/table2.json: *uncached}],
    deps: [.stamps/tables.table-table2, metrics/runs/diva.json, metrics/runs/diva_conv.json, metrics/repeats/diva.json,
           metrics/repeats/diva_conv.json]}
  table3: {cmd: sh stages/run tables.table table3, metrics: [{metrics/table3.json: *uncached}], outs: [{metrics/intervals/table3.json: *uncached}],
    deps: [.stamps/tables.table-table3, metrics/runs/classifier_naive.json, metrics/runs/classifier_pretraining.json,
           metrics/runs/classifier_task_specific.json, metrics/runs/diva_features_naive.json,
           metrics/runs/diva_features_pretraining.json, metrics/runs/diva_features_task_specific.json,
           metrics/runs/diva_latents_naive.json, metrics/runs/diva_latents_pretraining.json,
           metrics/runs/diva_latents_task_specific.json, metrics/runs/vae_features_naive.json,
           metrics/runs/vae_latents_naive.json, metrics/runs/baseline_leo.json, metrics/repeats/diva_features_naive.json,
           metrics/repeats/diva_features_task_specific.json, metrics/repeats/diva_latents_naive.json,
           metrics/repeats/baseline_leo.json]}
  table4: {cmd: sh stages/run tables.table table4, metrics: [{metrics/table4.json: *uncached}], outs: [{metrics/intervals/table4.json: *uncached}],
    deps: [.stamps/tables.table-table4, metrics/runs/oracle_diva.json, metrics/runs/oracle_classifier.json,
           metrics/repeats/oracle_diva.json, metrics/repeats/oracle_classifier.json]}
  table5: {cmd: sh stages/run tables.table table5, metrics: [{metrics/table5.json: *uncached}], outs: [{metrics/intervals/table5.json: *uncached}],
    deps: [.stamps/tables.table-table5, metrics/runs/oracle_classifier_pretraining.json,
           metrics/runs/oracle_classifier_task_specific.json, metrics/runs/oracle_diva_features_pretraining.json,
           metrics/runs/oracle_diva_latents_pretraining.json, metrics/runs/oracle_diva_latents_task_specific.json,
           metrics/runs/meta_oracle.json, metrics/runs/classifier_pretraining.json, metrics/runs/classifier_task_specific.json,
           metrics/runs/diva_features_pretraining.json, metrics/runs/diva_features_task_specific.json,
           metrics/runs/diva_latents_pretraining.json, metrics/runs/diva_latents_task_specific.json,
           metrics/runs/baseline_leo.json, metrics/repeats/oracle_classifier_pretraining.json,
           metrics/repeats/oracle_classifier_task_specific.json, metrics/repeats/oracle_diva_features_pretraining.json,
           metrics/repeats/oracle_diva_latents_pretraining.json, metrics/repeats/meta_oracle.json,
           metrics/repeats/diva_features_task_specific.json, metrics/repeats/baseline_leo.json]}
  table6: {cmd: sh stages/run tables.table table6, metrics: [{metrics/table6.json: *uncached}], outs: [{metrics/intervals/table6.json: *uncached}],
    deps: [.stamps/tables.table-table6, metrics/runs/baseline_leo.json, metrics/runs/dme_attention.json, metrics/runs/dme_fc.json,
           metrics/repeats/baseline_leo.json]}
  table7: {cmd: sh stages/run tables.table table7, metrics: [{metrics/table7.json: *uncached}], outs: [{metrics/intervals/table7.json: *uncached}],
    deps: [.stamps/tables.table-table7, metrics/runs/baseline_leo.json, metrics/runs/gr_leo.json, metrics/repeats/baseline_leo.json]}
  table8: {cmd: sh stages/run tables.table table8, metrics: [{metrics/table8.json: *uncached}], outs: [{metrics/intervals/table8.json: *uncached}],
    deps: [.stamps/tables.table-table8, metrics/runs/baseline_leo.json, metrics/runs/wbn_leo.json, metrics/runs/twbn_leo.json,
           metrics/repeats/baseline_leo.json]}
  baselines: {cmd: sh stages/run tables.table baselines, metrics: [{metrics/baselines.json: *uncached}], outs: [{metrics/intervals/baselines.json: *uncached}],
    deps: [.stamps/tables.table-baselines, metrics/runs/baseline_leo_short.json, metrics/runs/leo_tasknorm.json,
           metrics/runs/protonet.json, metrics/runs/maml.json, metrics/runs/anil.json, metrics/runs/baseline_pp.json]}
  studies:
    cmd: sh stages/run tables.studies
    deps: [.stamps/tables.studies, metrics/runs, metrics/repeats]
    outs: [{metrics/studies/leo_ablations.json: *uncached}, {metrics/studies/mine.json: *uncached},
           {metrics/studies/colour.json: *uncached}, {metrics/studies/unfrozen.json: *uncached},
           {metrics/studies/domain_information.json: *uncached}, {metrics/studies/adversaries.json: *uncached},
           {metrics/studies/alignment.json: *uncached}, {metrics/studies/pseudo_unseen.json: *uncached},
           {metrics/studies/weighted_norms.json: *uncached}, {metrics/studies/proposals.json: *uncached}]
  claims:
    cmd: sh stages/run tables.claims
    deps: [.stamps/tables.claims, metrics/runs, metrics/repeats, metrics/probes,
           metrics/studies/latents_diva.json, metrics/studies/latents_diva_conv.json, metrics/studies/latents_oracle_diva.json]
    outs: [{metrics/claims.json: *uncached}, {metrics/studies/seeds.json: *uncached}]
  budgets:
    cmd: sh stages/run budgets
    deps: [.stamps/budgets, metrics/runs, metrics/repeats]
    outs: [{metrics/studies/budgets.json: *uncached}, {plots/budgets.png: *uncached}]
  beyond:
    cmd: sh stages/run tables.beyond
    deps: [.stamps/tables.beyond, metrics/runs/robust.json, metrics/runs/robust_unlike.json, metrics/runs/leo_shifted.json,
           metrics/runs/robust_matched.json, metrics/runs/baseline_leo.json, metrics/runs/baseline_leo_short.json,
           metrics/runs/meta_oracle.json, metrics/repeats/baseline_leo.json, metrics/repeats/meta_oracle.json,
           metrics/ablations, metrics/held_out]
    outs: [{metrics/beyond.json: *uncached}, {metrics/intervals/beyond.json: *uncached}, {plots/beyond.png: *uncached}]
  report:
    cmd: sh stages/run report
    deps: [.stamps/report, .stamps/carried/thesis.json, metrics/runs, metrics/repeats, metrics/studies, metrics/intervals, metrics/probes, metrics/held_out,
           metrics/claims.json, metrics/beyond.json, metrics/baselines.json, metrics/table1.json, metrics/table2.json,
           metrics/table3.json, metrics/table4.json, metrics/table5.json, metrics/table6.json, metrics/table7.json,
           metrics/table8.json, plots/figure11.png, plots/figure13.png, plots/figure14.png, plots/figure15.png,
           plots/figure16.png, plots/figure17.png, plots/figure18.png, plots/figure19.png, plots/figure20.png,
           plots/figure22.png, plots/reversal.png, plots/budgets.png, plots/beyond.png]
    outs: [{plots/report.html: *uncached}, {plots/tables.tex: *uncached}, {docs/results.md: *uncached},
           {plots/cells.png: *uncached}, {plots/claims.png: *uncached}]
