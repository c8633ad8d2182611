from unittest import mock

from par3d_model.grasping.planner import Search
from par3d_model.warm_up import warm_up


def test_the_planner_runs_even_if_the_model_refuses_the_sample(perceiver, monkeypatch):
    never_sure = perceiver.network.config.model_copy(update={"min_grasp_confidence": 2})
    monkeypatch.setattr(perceiver.network, "config", never_sure)
    with mock.patch.object(Search, "grasp", autospec=True, side_effect=Search.grasp) as planned:
        warm_up(perceiver)
    assert planned.called
