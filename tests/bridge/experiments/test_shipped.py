import pytest

from bridge.experiments.experiment import load, shipped_names
from bridge.plan import make_plan

PAPERS = [f"{engine}-paper" for engine in ("sdpc", "ethgsc", "cwca", "adaptive-kmeans", "ecfsa")]


@pytest.mark.parametrize("name", shipped_names())
def test_every_cell_plans_with_the_engines_that_it_names(name):
    cells = load(name, {"seeds": [1]}).cells
    assert cells
    for cell in cells:
        assert list(make_plan(cell.job.settings).engines) == cell.job.labels, cell


@pytest.mark.parametrize("name", PAPERS)
def test_each_paper_has_five_seeds_in_every_study(name):
    assert min(len(study.seeds) for study in load(name, {}).studies) >= 5
