"""Figure 11."""

from shiftshot.data.benchmark import Benchmark
from shiftshot.pipeline.stage import Stage
from shiftshot.report.style import save
from shiftshot.studies.thesis.analysis.sheets import domain_sheet


def main(stage: Stage) -> None:
    save(domain_sheet(Benchmark.open(stage.input("data/benchmark"))), "plots/figure11.png")
