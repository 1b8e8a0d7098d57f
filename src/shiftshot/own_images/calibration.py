"""Kept for programs written against earlier releases. Calibration now lives in `transfer`."""

from shiftshot.transfer._calibration import (
    MOST_FOLDS,
    PRIOR_SPREAD,
    calibrate,
    fit_sharpness,
    held_out_scores,
)

__all__ = ["MOST_FOLDS", "PRIOR_SPREAD", "calibrate", "fit_sharpness", "held_out_scores"]
