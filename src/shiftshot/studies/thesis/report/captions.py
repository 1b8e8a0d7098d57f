"""Each figure's caption: what the thesis says of its own figure, and what ours measures."""

from statistics import fmean
from typing import Any

from shiftshot.studies.thesis.report.sections import Read


def captions(read: Read) -> dict[str, str]:
    diva, conv, oracle = (
        read(f"studies/latents_{m}") for m in ("diva", "diva_conv", "oracle_diva")
    )
    refined, control = (
        fmean(read(f"runs/diva_conv_mine{suffix}")["decibels_by_fold"])
        for suffix in ("", "_control")
    )
    colour, dme = read("probes/colour_diva")[0], read("probes/dme_fc")[0]
    probes = oracle["probe_accuracy"]
    return {
        "figure11": (
            "Figure 11: the domains. The characters are not the ones that the thesis shows."
        ),
        "figure13": (
            "Figure 13: correlation between DIVA's latents. Only the blocks off the diagonal "
            "matter. The thesis finds them near zero, with a few moderate exceptions. Our latents "
            "are of unequal widths, and the mean absolute correlation in those blocks is "
            f"{diva['mean_absolute_correlation']:.3f}."
        ),
        "figure14": (
            "Figure 14: DIVA's reconstructions. A latent that is left out is set to the origin. In "
            "the thesis, z_d holds the corruption, z_y the character and z_x the writing style. "
            f"{_division(diva)}"
        ),
        "figure15": (
            "Figure 15: correlation between DIVA Conv's latents, which the thesis finds high. Ours "
            f"averages {conv['mean_absolute_correlation']:.3f} off the diagonal blocks, beside "
            f"DIVA's {diva['mean_absolute_correlation']:.3f}."
        ),
        "figure16": (
            "Figure 16: DIVA Conv's reconstructions. The thesis finds its latents less well "
            f"separated than DIVA's. {_division(conv)}"
        ),
        "figure17": (
            "Figure 17: DIVA Conv's reconstructions after MINE refinement, which the thesis finds "
            f"better in training domains. Ours reach {refined:.1f} dB there, and {control:.1f} dB "
            "after as much further training without MINE."
        ),
        "figure18": (
            "Figure 18: DIVA's reconstructions of colour images. In the thesis, z_d and z_x "
            "wrongly keep shapes and colours. Ours has settings of its own, with a wider z_x. A "
            f"linear probe names the class {colour['accuracy']['z_d']:.0%} of the time from z_d, "
            f"{colour['accuracy']['z_x']:.0%} from z_x and {colour['accuracy']['z_y']:.0%} from "
            f"z_y, where chance is {colour['chance']:.0%}."
        ),
        "figure19": (
            "Figure 19: Oracle DIVA's reconstructions. It has seen the test domains, and the "
            f"thesis finds that its latents divide the work as they should. {_division(oracle)}"
        ),
        "figure20": (
            "Figure 20: Oracle DIVA's domain and class latents, with named centroids. The thesis "
            "finds a cluster for each domain in z_d, and a few small clusters of domains in z_y. "
            f"Here a linear probe names the domain {probes['z_d']['domain']:.0%} of the time from "
            f"z_d and {probes['z_y']['domain']:.0%} from z_y, where chance is "
            f"{oracle['probe_chance']['domain']:.0%}."
        ),
        "figure22": (
            "Figure 22: DME's adapted codes, for test classes in test domains. In the thesis, the "
            "domains stay apart among the class codes. Here a linear probe names the domain from "
            f"one class code of DME FC {dme['accuracy']['class']:.0%} of the time, and from its "
            f"domain code {dme['accuracy']['domain']:.0%}, where chance is {dme['chance']:.0%}."
        ),
        "reversal": (
            "Tasks of test classes in training domains, with and without an adversary (6.2.2). The "
            "thesis has no such figure."
        ),
    }


def _division(study: dict[str, Any]) -> str:
    """How much of a reconstruction each latent carries."""
    decibels, nats = study["decibels_from"], study["nats"]
    d, x, y = (decibels["dxy"] - decibels[kept] for kept in ("xy", "dy", "dx"))
    return (
        f"Here, in training domains, leaving out z_d costs {d:.1f} dB, z_y {y:.1f} dB and z_x "
        f"{x:.1f} dB. z_x holds {nats['z_x']:.1f} nats, and z_y holds {nats['z_y']:.0f} beyond its "
        "class" + (", so most of the style is in z_y." if nats["z_y"] > nats["z_x"] else ".")
    )
