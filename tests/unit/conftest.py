import pytest

from robot_tral.evaluation.trial import temporary_memory
from stand_ins import stand_in_models


@pytest.fixture
def fitter():
    with temporary_memory(stand_in_models()) as fitter:
        yield fitter
