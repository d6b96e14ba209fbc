import io

import matplotlib.pyplot as plt
import pytest
import torch
from PIL import Image

from mllib import data, evaluation, plots, training


def texts(figure):
    figure.savefig(io.BytesIO(), dpi=30)  # drawing is when matplotlib would choke on a name
    return [item.get_text() for item in figure.findobj(plt.Text)]


def test_learning_curves_show_the_recorded_values():
    history = training.History([4.0] * 500 + [2.0] * 500, [0, 1000], {"score": [0.1, 0.9]})
    loss, score = plots.learning_curves({"run": history}, ["loss", "score"]).axes
    assert loss.lines[0].get_ydata().tolist() == [4] * 50 + [2] * 50
    assert score.lines[0].get_xydata().tolist() == [[0, 0.1], [1000, 0.9]]
    assert not plt.get_fignums()


def test_scatters_and_densities_take_any_names():
    z, labels, name = torch.randn(60, 5), torch.arange(60) % 2, r"$\bad{ 5$"
    figure = plots.pca_scatters({name: z}, labels, ["_cats", name])
    assert (
        figure.axes[0].collections[0].get_offsets() == evaluation.principal_components(z).numpy()
    ).all()
    assert "_cats" in texts(figure)
    densities = plots.joint_densities({name: z, "collapsed": torch.zeros(60, 5)})
    assert "collapsed" in texts(densities)
    assert densities.axes[0].collections


def test_the_confusion_matrix_has_true_classes_in_rows():
    axes = plots.confusion_matrix(torch.tensor([0, 0, 0, 1]), torch.tensor([1, 1, 0, 1])).axes[0]
    assert {t.get_position(): t.get_text() for t in axes.texts} == {
        (0, 0): "1",
        (1, 0): "2",
        (1, 1): "1",
    }


def test_the_area_under_the_roc_curve():
    figure = plots.verification(
        {"a": torch.tensor([1.0, 3, 2, 4])}, torch.tensor([1, 1, 0, 0]).bool()
    )
    assert "a (area 0.750)" in texts(figure)


def test_an_episode_grid_frames_the_mistakes(glyphs):
    episode = data.EpisodeSampler(glyphs[1], 3, 1, 2).episode()
    queries = plots.episode_grid(episode, torch.tensor([0, 2, 1, 1, 2, 2])).axes[1]
    assert [text.get_text() for text in queries.texts] == list("012212")
    assert [frame.get_linewidth() > 1 for frame in queries.patches] == [0, 0, 0, 1, 0, 0]


def test_a_scene_is_a_png_with_a_white_page():
    scene = plots.Scene(
        [plots.Panel("t", [plots.Bars([1, 2])]), plots.Gallery("g", torch.rand(2, 3, 8, 8))]
    )
    assert min(Image.open(io.BytesIO(scene.png())).convert("RGB").getpixel((0, 0))) >= 254


def test_tables_hold_text():
    table = plots.table(
        {"a": {"x": torch.tensor(0.12345)}, "b": {"y": evaluation.Score(0.5, 0.01)}}
    )
    assert table.values.tolist() == [["0.123", ""], ["", "50.00 ± 1.00%"]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: plots.Points(torch.zeros(4, 3)), r"shape \[n, 2\]"),
        (lambda: plots.Points([[0, torch.nan]]), "NaN"),
        (lambda: plots.Points(torch.zeros(4, 2), [0, 1]), "2 colours for 4"),
        (lambda: plots.Line([1, 2], [1]), "equally long"),
        (lambda: plots.image_grid(torch.zeros(2, 8, 8)), "images must"),
    ],
)
def test_bad_marks_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
