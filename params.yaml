# The whole study. docs/parameters.md explains every key.

profile: cpu  # demo, cpu or thesis; see `profiles` below

# Your own run, the `experiment` stage. The tables' runs pin their own values.
method: leo               # any key of `methods`
embedding: diva_features  # scratch, classifier, diva_features, diva_latents, vae_features, ...
bn: naive                 # naive, task_specific, pretraining or tasknorm

seed: 0
extra_seeds: [1, 2]  # Baseline LEO is repeated with these, to measure training noise.

device: auto     # auto, cpu, cuda or mps
precision: auto  # Of convolutions in training: auto, float32 or bfloat16.
threads: 1       # For each stage. Run stages side by side with `shiftshot repro`.
compile: false

data:
  source: builtin    # builtin: the profile's data set. folder: your own images.
  folder: images
  content: drawings  # drawings or photos
  ink: auto          # Of drawings: auto, dark or light.
  colour: false
  size: 28
  rotations: false   # Add each class, turned by 90, 180 and 270 degrees, to its own split.
  validation_share: 0.15
  test_share: 0.25
  test_domains: []
  seed: 0

optimiser:
  filter_rate: 0.04
  momentum: 0.8
  rate: 0.003
  weight_decay: 0.01
  warmup: 0.02

profiles:
  demo:
    dataset: glyphs
    trunk: {widths: [12, 24, 48, 64], residual_after: []}
    meta: {way: 20, shot: 1, queries: 1, tasks: 4, total_images: 9600}
    pretrain: {batch: 64, total_images: 12000}
    validation: {times: 2, episodes: 1, keep: last}
    evaluation: {way: 20, shot: 1, queries: 4, episodes: 2, train_class_episodes: 2}
    mine: {total_images: 1000, samples: 500, fresh_steps: 40}
    colour: {dataset: generated, per_class: 20, total_images: 2000}
    analysis: {images: 1000, episodes: 5}
    robust:
      trunk: {widths: [12, 24, 48, 64], residual_after: []}
      total_images: {final: 6400, baseline: 3200, ablation: 1600}
    leo_switches: [relation_network]
    bilevel:
      folder: generated
      size: 16
      width: 8
      seen:
        amber: {rate: 0.03, weight_decay: 0.0007, period: 30, batch: 32, steps: 30}
        slate: {rate: 0.03, weight_decay: 0.0007, period: 30, batch: 32, steps: 30}
      unseen: [moss, plum]
      joint: {rate: 0.03, weight_decay: 0.0007, period: 30, batch: 16, steps: 30}
      first_batch: 16
      rate_factors: [1]
      episodes: 5
      validation_episodes: 3
  cpu:
    dataset: omniglot
    trunk: {widths: [16, 32, 64, 128], residual_after: [2]}
    meta: {way: 30, shot: 1, queries: 1, tasks: 4, total_images: 600000}
    pretrain: {batch: 128, total_images: 400000}
    validation: {times: 3, episodes: 1, keep: last}
    evaluation: {way: 20, shot: 1, queries: 15, episodes: 30, train_class_episodes: 3}
    mine: {total_images: 30000, samples: 15000, fresh_steps: 500}
    colour: {dataset: cifar10, per_class: 300, total_images: 60000}
    analysis: {images: 8000, episodes: 30}
    robust:
      trunk: {widths: [24, 64, 96, 128], residual_after: [1]}
      total_images: {final: 1400000, baseline: 600000, ablation: 100000}
    leo_switches: []
    bilevel:
      folder: multidomain
      size: 32
      width: 16
      seen:
        tiny_imagenet: {rate: 0.05, weight_decay: 0.0007, period: 400, batch: 64, steps: 400}
        omniglot: {rate: 0.05, weight_decay: 0.0007, period: 400, batch: 64, steps: 400}
        quickdraw: {rate: 0.05, weight_decay: 0.0007, period: 400, batch: 64, steps: 400}
        vgg_flowers: {rate: 0.05, weight_decay: 0.0007, period: 400, batch: 64, steps: 400}
      unseen: [gtsrb, mnist, cifar10, cifar100, dtd_partial, cub_partial]
      joint: {rate: 0.03, weight_decay: 0.0007, period: 600, batch: 24, steps: 600}
      first_batch: 56
      rate_factors: [1, 0.33]
      episodes: 100
      validation_episodes: 30
  thesis:
    dataset: omniglot
    trunk: {widths: [64, 64, 128, 256], residual_after: [2]}
    meta: {way: 20, shot: 1, queries: 15, tasks: 8, total_images: 7680000}
    pretrain: {batch: 512, total_images: 4000000}
    validation: {times: 10, episodes: 10, keep: best}
    evaluation: {way: 20, shot: 1, queries: 15, episodes: 30, train_class_episodes: 30}
    mine: {total_images: 500000, samples: 50000, fresh_steps: 2000}
    colour: {dataset: cifar10, per_class: 1000, total_images: 2000000}
    analysis: {images: 20000, episodes: 100}
    robust:
      trunk: {widths: [64, 96, 128, 256], residual_after: [1]}
      total_images: {final: 15360000, baseline: 7680000, ablation: 2560000}
    leo_switches:
      [relation_network, stochastic, inner_steps, finetune_steps, dropout, kl_weight,
       encoder_penalty, orthogonality]
    bilevel:
      folder: meta-dataset
      size: 84
      width: 64
      seen:
        ilsvrc_2012: {rate: 0.03, weight_decay: 0.0007, period: 48000, batch: 64, steps: 480000}
        omniglot: {rate: 0.03, weight_decay: 0.0007, period: 3000, batch: 16, steps: 5000}
        aircraft: {rate: 0.03, weight_decay: 0.0007, period: 3000, batch: 8, steps: 5000}
        cu_birds: {rate: 0.03, weight_decay: 0.0007, period: 3000, batch: 16, steps: 5000}
        dtd: {rate: 0.03, weight_decay: 0.0007, period: 1500, batch: 32, steps: 5000}
        quickdraw: {rate: 0.01, weight_decay: 0.0007, period: 48000, batch: 64, steps: 480000}
        fungi: {rate: 0.03, weight_decay: 0.0007, period: 1500, batch: 32, steps: 480000}
        vgg_flower: {rate: 0.03, weight_decay: 0.0007, period: 1500, batch: 8, steps: 5000}
      unseen: [traffic_sign, mscoco, mnist, cifar10, cifar100]
      joint: {rate: 0.03, weight_decay: 0.0007, period: 48000, batch: 64, steps: 240000}
      first_batch: 448
      rate_factors: [1]
      episodes: 600
      validation_episodes: 100

# One entry for each file in src/shiftshot/methods/. A method also takes the settings of the
# methods it builds on.
methods:
  leo:
    code: 128
    initial_code: encoded
    inner_steps: 1
    inner_rate: 1.0
    relation_network: false
    stochastic: false
    finetune_steps: 0
    finetune_rate: 0.001
    dropout: 0.0
    kl_weight: 0.0
    encoder_penalty: 0.0
    orthogonality: 0.0
  joined_leo: {}
  film_leo: {}
  dme_attention: {class_code: 128, domain_code: 32, inner_steps: 1, inner_rate: 1.0, domain_task_weight: 0.3}
  dme_fc: {}
  gr_leo: {adversary_weight: 0.1, discriminator_width: 64, orthonormal_weight: 0.1}
  aligned_leo: {alignment_steps: 10, alignment_rate: 0.1}
  entropy_leo: {}
  pair_leo: {}
  pseudo_unseen_leo: {unseen_domains: 3, unseen_tasks: 2}
  wbn_leo: {domain_network: [8, 16, 32]}
  twbn_leo: {}
  protonet: {}
  anil: {inner_steps: 5, inner_rate: 10.0}
  maml: {inner_steps: 2, head_rate: 10.0, embedder_rate: 0.003}
  baseline_pp: {fit_steps: 100, fit_rate: 0.01}
  robust:
    shifts: [clutter, scribble, warp, thickness, occlusion, filter, tone, noise]
    shift_chance: 0.22
    balance: 2.0
    class_weight: 1.0
    centre_input: true
    matching: true
    cell_width: 28
    view_angles: [-0.5, -0.25, 0.25, 0.5]
    leo_weight: 0.5

pretraining:
  classifier: {early_share: 0.1}
  vae: {latent: 64, decoder_width: 32, beta: 0.25, beta_warmup: 1.0}
  diva:
    latent_d: 32
    latent_x: 32
    latent_y: 64
    decoder_width: 32
    alpha_d: 50.0
    alpha_y: 100.0
    beta_d: 0.25
    beta_x: 0.25
    beta_y: 0.25
    beta_warmup: 1.0
    unlabelled_share: 0.0
  mine: {weight: 100.0, bound: sigmoid, critic_steps: 5, critic_width: 128, critic_rate: 0.001, rate_factor: 0.2}

# The second pipeline, stages/bilevel/dvc.yaml. Its data and schedules are in the profiles.
bilevel:
  subspace: {rank: 0.75, lower_steps: 2, penalty: 0.3}
  adaptation: {steps: 10, rates: [0.1, 0.3, 1.0]}
  variants:
    rank_50: {rank: 0.5}
    rank_62: {rank: 0.625}
    rank_87: {rank: 0.875}
    steps_1: {lower_steps: 1}
    steps_3: {lower_steps: 3}
    steps_5: {lower_steps: 5}

# Each group is a `foreach` stage in dvc.yaml, and each entry one run of it. Unless it says
# otherwise, a run starts from scratch with task-specific norms and the profile's whole budget.
runs:
  classifier:
    classifier: {domains: train}
    identity_classifier: {domains: first}
    oracle_classifier: {domains: all}
  diva:
    diva: {domains: train}
    oracle_diva: {domains: all}
  mine:
    diva_mine: {refines: diva}
    diva_mine_control: {refines: diva, settings: {weight: 0.0}}
    diva_conv_mine: {refines: diva_conv}
    diva_conv_mine_control: {refines: diva_conv, settings: {weight: 0.0}}

  # Methods that stand alone.
  train:
    baseline_leo: {method: leo}
    meta_oracle: {method: leo, domains: all}
    dme_attention: {method: dme_attention}
    baseline_leo_short: {method: leo, budget: 0.5}
    leo_original:
      method: leo
      budget: 0.5
      settings:
        relation_network: true
        stochastic: true
        inner_steps: 5
        finetune_steps: 5
        dropout: 0.5
        kl_weight: 0.001
        encoder_penalty: 1.0e-9
        orthogonality: 0.001
    leo_constant_code: {method: leo, budget: 0.5, settings: {initial_code: constant}}
    leo_no_inner_step: {method: leo, budget: 0.5, settings: {inner_steps: 0}}
    leo_tasknorm: {method: leo, budget: 0.5, bn: tasknorm}
    protonet: {method: protonet, budget: 0.5}
    anil: {method: anil, budget: 0.5}
    maml: {method: maml, budget: 0.5}
    baseline_pp: {method: baseline_pp, budget: 0.5}

  # Methods that build on another one.
  extend:
    dme_fc: {method: dme_fc, builds_on: dme_attention}
    gr_leo: {method: gr_leo, builds_on: leo}
    wbn_leo: {method: wbn_leo, builds_on: leo}

  # Methods that build on one of LEO's extensions.
  vary:
    twbn_leo: {method: twbn_leo, builds_on: wbn_leo}
    entropy_leo: {method: entropy_leo, builds_on: gr_leo}
    pair_leo: {method: pair_leo, builds_on: gr_leo, budget: 0.5}
    pseudo_unseen: {method: pseudo_unseen_leo, builds_on: gr_leo, budget: 0.5}
    pseudo_unseen_control:
      {method: pseudo_unseen_leo, builds_on: gr_leo, budget: 0.5, settings: {adversary_weight: 0.0}}

  # LEO on a pre-trained embedding.
  reuse:
    classifier_naive: {embedding: classifier, bn: naive}
    classifier_pretraining: {embedding: classifier, bn: pretraining}
    classifier_task_specific: {embedding: classifier, bn: task_specific}
    diva_features_naive: {embedding: diva_features, bn: naive}
    diva_features_pretraining: {embedding: diva_features, bn: pretraining}
    diva_features_task_specific: {embedding: diva_features, bn: task_specific}
    diva_latents_naive: {embedding: diva_latents, bn: naive}
    diva_latents_pretraining: {embedding: diva_latents, bn: pretraining}
    diva_latents_task_specific: {embedding: diva_latents, bn: task_specific}
    vae_features_naive: {embedding: vae_features, bn: naive}
    vae_latents_naive: {embedding: vae_latents, bn: naive}
    oracle_classifier_pretraining: {embedding: oracle_classifier, bn: pretraining}
    oracle_classifier_task_specific: {embedding: oracle_classifier, bn: task_specific}
    oracle_diva_features_pretraining: {embedding: oracle_diva_features, bn: pretraining}
    oracle_diva_latents_pretraining: {embedding: oracle_diva_latents, bn: pretraining}
    oracle_diva_latents_task_specific: {embedding: oracle_diva_latents, bn: task_specific}
    unfrozen_early: {embedding: classifier_early, frozen: false, budget: 0.5}
    unfrozen_late: {embedding: classifier, frozen: false, budget: 0.5}
    unfrozen_identity: {embedding: identity_classifier, frozen: false, budget: 0.5}

  # LEO with Oracle DIVA's domain latent.
  inform:
    joined_domain: {method: joined_leo, embedding: oracle_diva_latents, bn: pretraining}
    film_domain: {method: film_leo, embedding: oracle_diva_latents, bn: pretraining}

  # The three finished candidates, which are scored on test domains.
  robust:
    robust: {budget: final}
    robust_unlike:
      budget: baseline
      trunk: baseline
      settings: {shifts: [thickness, occlusion], view_angles: []}
    leo_shifted:
      budget: baseline
      trunk: baseline
      settings: {matching: false, centre_input: false, class_weight: 0.0, balance: 0.0}

  # Its ingredients, each against the first entry, on validation classes under the development shifts alone.
  ablate:
    everything:
      trunk: baseline
      rescore: {no_turned_views: {view_angles: []}, no_leo_score: {leo_weight: 0.0}}
    no_shifts: {trunk: baseline, settings: {shifts: []}}
    no_matching: {trunk: baseline, settings: {matching: false}}
    no_balance: {trunk: baseline, settings: {balance: 0.0}}
    no_class_loss: {trunk: baseline, settings: {class_weight: 0.0}}
    no_centring: {trunk: baseline, settings: {centre_input: false}}
