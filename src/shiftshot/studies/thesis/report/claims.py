"""The thesis's findings, each as a quantity that this study measures."""

from dataclasses import dataclass

from shiftshot.report.comparison import MARGIN, Expectation
from shiftshot.studies.thesis.report import measures, premises
from shiftshot.studies.thesis.report.measures import Measure
from shiftshot.studies.thesis.report.premises import Premise
from shiftshot.studies.thesis.report.published import published_accuracy

TRAIN, TEST = "train_domains", "test_domains"
NEAR_CEILING = 0.2  # In nats, of the 1 that a sigmoid critic's bound can reach.
COLLAPSED_NATS = 0.05  # A critic whose bound ends below this has learned nothing.


@dataclass(frozen=True)
class Claim:
    section: str
    text: str
    expectation: Expectation
    measure: Measure
    premise: Premise
    published: float | None = None  # The thesis's own effect, if it gives a number.
    margin: float = MARGIN
    failed_attempt: bool = False  # The thesis says only that its own try did not work.

    @property
    def about_diva(self) -> bool:
        return "diva" in self.measure.text


def on_accuracy(
    section: str,
    text: str,
    expectation: Expectation,
    runs: str,
    column: str = TEST,
    premise: Premise | None = None,
) -> Claim:
    """A claim about `first - second`, two runs."""
    first, second = runs.split(" - ")
    # A claim that one run is better may well be about a second one that fails.
    learners = [first] if expectation == "positive" else [first, second]
    a, b = (published_accuracy(run, column) for run in (first, second))
    published = None if a is None or b is None else round(a - b, 2)
    measure = measures.accuracy(first, second, column)
    return Claim(
        section, text, expectation, measure, premise or premises.learned(*learners), published
    )


CLAIMS = {
    "original_leo_adds_nothing": on_accuracy(
        "5.1.5",
        "The parts that Baseline LEO drops from the original are not needed.",
        "no_gain",
        "leo_original - baseline_leo_short",
        TRAIN,
    ),
    "constant_code_suffices": on_accuracy(
        "5.1.5",
        "A constant initial code does as well as the encoder.",
        "no_difference",
        "leo_constant_code - baseline_leo_short",
        TRAIN,
    ),
    "diva_beats_classifier": on_accuracy(
        "5.2.4",
        "DIVA classifies test domains better than Classifier.",
        "positive",
        "diva - classifier",
    ),
    "diva_conv_beats_diva": on_accuracy(
        "5.2.4",
        "DIVA Conv classifies test domains better than DIVA.",
        "positive",
        "diva_conv - diva",
    ),
    "diva_conv_is_more_entangled": Claim(
        "5.2.4",
        "DIVA Conv's latents correlate more than DIVA's.",
        "positive",
        measures.EXTRA_CORRELATION,
        premises.LATENTS_IN_USE,
    ),
    "unbounded_critics_collapse": Claim(
        "5.2.5",
        "MINE's critics collapse to a bound of zero unless their output is bounded.",
        "no_gain",
        measures.UNBOUNDED_BOUND,
        premises.INFORMATION_TO_FIND,
        published=0.0,
        margin=COLLAPSED_NATS,
        failed_attempt=True,
    ),
    "critics_reach_their_ceiling": Claim(
        "5.2.5",
        "All three bounded critics come close to the highest bound that they can give.",
        "no_gain",
        measures.CRITICS_SHORTFALL,
        premises.learned("diva_mine_control"),
        margin=NEAR_CEILING,
    ),
    "mine_lowers_the_bound": Claim(
        "5.2.5",
        "MINE refinement lowers the bounds on mutual information.",
        "positive",
        measures.BOUND_REDUCTION,
        premises.INFORMATION_TO_FIND,
    ),
    "mine_does_not_raise_accuracy": on_accuracy(
        "5.2.5",
        "MINE refinement does not raise class accuracy.",
        "no_gain",
        "diva_mine - diva_mine_control",
        TRAIN,
        premises.bound_lowered("diva_mine"),
    ),
    "mine_improves_reconstructions": Claim(
        "5.2.5",
        "MINE refinement improves DIVA Conv's reconstructions of training domains.",
        "positive",
        measures.RECONSTRUCTION_GAIN,
        premises.bound_lowered("diva_conv_mine"),
    ),
    "diva_fails_on_colour": Claim(
        "5.2.6",
        "On colour images, DIVA's z_d and z_x hold the class too.",
        "positive",
        measures.CLASS_LEAK,
        premises.learned("colour_diva"),
    ),
    "vae_is_worse": on_accuracy(
        "5.3.3",
        "The VAE's embedding is worse than DIVA's.",
        "positive",
        "diva_features_naive - vae_features_naive",
    ),
    "features_beat_latents": on_accuracy(
        "5.3.3",
        "DIVA's features beat its latents.",
        "positive",
        "diva_features_naive - diva_latents_naive",
    ),
    "task_norm_helps_diva": on_accuracy(
        "5.3.3",
        "Task-specific normalisation helps DIVA on test domains.",
        "positive",
        "diva_features_task_specific - diva_features_naive",
    ),
    "task_norm_costs_on_training_domains": on_accuracy(
        "5.3.3",
        "Task-specific normalisation hurts DIVA on training domains.",
        "positive",
        "diva_features_naive - diva_features_task_specific",
        TRAIN,
    ),
    "meta_training_beats_pretraining": on_accuracy(
        "5.3.3",
        "A meta-trained embedding beats the thesis's best pre-trained one on test domains.",
        "positive",
        "baseline_leo - diva_features_task_specific",
    ),
    "less_pretraining_is_better": on_accuracy(
        "5.3.3",
        "Meta-training from an early checkpoint beats a late one on test domains.",
        "positive",
        "unfrozen_early - unfrozen_late",
    ),
    "identity_pretraining_is_better": on_accuracy(
        "5.3.3",
        "Pre-training on the identity domain alone is the better start for test domains.",
        "positive",
        "unfrozen_identity - unfrozen_late",
    ),
    "pretraining_hurts": on_accuracy(
        "5.3.3",
        "Pre-training hurts a meta-trained embedding on test domains.",
        "positive",
        "baseline_leo - unfrozen_full",
    ),
    "oracle_diva_classifies_better": on_accuracy(
        "5.4.1",
        "Oracle DIVA classifies better than Oracle Classifier.",
        "positive",
        "oracle_diva - oracle_classifier",
    ),
    "oracle_classifier_embeds_better": on_accuracy(
        "5.4.2",
        "Oracle Classifier's embedding beats Oracle DIVA's.",
        "positive",
        "oracle_classifier_pretraining - oracle_diva_features_pretraining",
    ),
    "oracles_prefer_pretraining_norm": on_accuracy(
        "5.4.2",
        "With an oracle, pre-training normalisation wins on test domains too.",
        "positive",
        "oracle_classifier_pretraining - oracle_classifier_task_specific",
    ),
    "meta_oracle_is_best": on_accuracy(
        "5.4.2",
        "Meta-Oracle beats the thesis's best pre-trained oracle.",
        "positive",
        "meta_oracle - oracle_classifier_pretraining",
    ),
    "z_d_hurts": on_accuracy(
        "5.4.3",
        "Joining z_d to z_y hurts on test domains.",
        "positive",
        "oracle_diva_latents_pretraining - joined_domain",
        premise=premises.Z_D_HOLDS_DOMAIN,
    ),
    "film_does_not_help": on_accuracy(
        "5.4.3",
        "FiLM driven by z_d does not help on test domains.",
        "no_gain",
        "film_domain - oracle_diva_latents_pretraining",
        premise=premises.Z_D_HOLDS_DOMAIN,
    ),
    "dme_does_not_help": on_accuracy(
        "6.1.3", "DME has no advantage over Baseline LEO.", "no_gain", "dme_fc - baseline_leo"
    ),
    "dme_class_codes_hold_domain": Claim(
        "6.1.3",
        "DME's class codes still hold the domain.",
        "positive",
        measures.DOMAIN_IN_CLASS_CODE,
        premises.learned("dme_fc_short"),
    ),
    "embedding_reveals_domain": Claim(
        "6.2.2",
        "The embedding reveals the domain, and the adapted code less so.",
        "positive",
        measures.CODE_GAP,
        premises.learned("baseline_leo"),
    ),
    "reversal_fools_discriminator": Claim(
        "6.2.2",
        "Gradient reversal lowers its own discriminator's accuracy.",
        "positive",
        measures.DISCRIMINATOR_FALL,
        premises.DOMAIN_TO_HIDE,
    ),
    "reversal_hides_domain": Claim(
        "6.2.2",
        "Gradient reversal makes the domain harder to read from the embedding.",
        "positive",
        measures.PROBE_FALL,
        premises.reversal_acted("gr_leo_short"),
    ),
    "reversal_does_not_help": on_accuracy(
        "6.2.2",
        "Gradient reversal does not help on test domains.",
        "no_gain",
        "gr_leo - baseline_leo",
        premise=premises.reversal_acted("gr_leo"),
    ),
    "alignment_changes_nothing": on_accuracy(
        "6.2.3",
        "Discriminator prediction alignment leaves accuracy as it was.",
        "no_difference",
        "aligned_leo - gr_leo_weak",
        premise=premises.EMBEDDING_MOVED,
    ),
    "pair_discriminator_stays_at_chance": Claim(
        "6.2.4",
        "A discriminator of whether two tasks share a domain does no better than chance.",
        "no_gain",
        measures.PAIR_ACCURACY,
        premises.DOMAIN_TO_HIDE,
        published=0.0,
        failed_attempt=True,
    ),
    "pseudo_unseen_domains_gain": Claim(
        "6.2.4",
        "Most pseudo-unseen domains gain from being aligned.",
        "positive",
        measures.MEDIAN_GAIN,
        premises.reversal_acted("pseudo_unseen"),
    ),
    "pseudo_unseen_hurts": on_accuracy(
        "6.2.4",
        "Aligning pseudo-unseen domains hurts on test domains.",
        "positive",
        "pseudo_unseen_control - pseudo_unseen",
        premise=premises.reversal_acted("pseudo_unseen"),
    ),
    "wbn_hurts": on_accuracy(
        "6.3.2",
        "WBN hurts on test domains.",
        "positive",
        "baseline_leo - wbn_leo",
        premise=premises.DOMAINS_TOLD_APART,
    ),
    "twbn_hurts_less": on_accuracy(
        "6.3.2",
        "TWBN does better than WBN on test domains.",
        "positive",
        "twbn_leo - wbn_leo",
        premise=premises.DOMAINS_TOLD_APART,
    ),
    "twbn_weights_early_layers": Claim(
        "6.3.2",
        "TWBN leans on weighted BN in its early layers, more than in its late ones.",
        "positive",
        measures.EARLY_LEAN,
        premises.MIX_LEARNED,
    ),
}
