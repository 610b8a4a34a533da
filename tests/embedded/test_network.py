import json
import math
from pathlib import Path

import numpy as np
import pytest

from relevance_assets.embedded.models import CrossEncoder
from relevance_assets.embedded.network import gelu

RECORDED = json.loads(Path(__file__).with_name("logits.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RECORDED["logits"])
def test_logits_match_the_reference_implementation(name, tmp_path):
    model = CrossEncoder("entailment" if "nli" in name else "relevance", name, tmp_path)
    for pair, expected in zip(RECORDED["pairs"], RECORDED["logits"][name], strict=True):
        assert model.logits(*pair) == pytest.approx(expected, abs=0.002), pair


def test_gelu_is_close_to_the_exact_function_far_from_zero_too():
    x = np.linspace(-50, 50, 10_001, dtype=np.float32)
    exact = [value * (1 + math.erf(value / math.sqrt(2))) / 2 for value in x.tolist()]
    assert np.abs(gelu(x) - exact).max() < 0.00003
