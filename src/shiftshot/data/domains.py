"""The domains of Corrupted-Omniglot, split as in the thesis's Table 4."""

TRAIN_DOMAINS = (
    "identity",
    "shot_noise",
    "glass_blur",
    "shear",
    "scale",
    "translate",
    "stripe",
    "fog",
    "spatter",
    "dotted_line",
)
TEST_DOMAINS = ("brightness", "canny_edges", "impulse_noise", "motion_blur", "rotate", "zigzag")
DOMAIN_SPLITS = dict.fromkeys(TRAIN_DOMAINS, "train") | dict.fromkeys(TEST_DOMAINS, "test")
