"""Sheets of images: the domains (Figure 11), and reconstructions (Figures 14 and 16-19)."""

import numpy as np
import torch

from shiftshot.pipeline.params import ParamReader
from shiftshot.pipeline.stage import Stage
from shiftshot.pipeline.stamps import Plan
from shiftshot.pretraining.diva import Diva
from shiftshot.report.names import display
from shiftshot.report.style import save
from shiftshot.studies.thesis.analysis.sheets import domain_sheet, reconstruction_sheet
from shiftshot.studies.thesis.pretraining import pretrained_imports
from shiftshot.studies.training import open_benchmark


def domains(stage: Stage) -> None:
    save(domain_sheet(open_benchmark(stage)), "plots/figure11.png")


def plan_reconstructions(params: ParamReader, *_: str) -> Plan:
    return Plan(imports=pretrained_imports(params))


def reconstructions(stage: Stage, _: Plan, figure: str, model: str, data: str) -> None:
    diva = Diva.load(stage.input(f"models/{model}.safetensors")).requires_grad_(False)

    def reconstruct(images: np.ndarray, kept: str) -> np.ndarray:
        return diva.reconstruct(torch.from_numpy(images), kept).numpy()

    benchmark = open_benchmark(stage, data)
    save(reconstruction_sheet(benchmark, display(model), reconstruct), f"plots/{figure}.png")
