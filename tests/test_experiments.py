import json

import pytest
import torch
from torch import nn

from mllib import cli, data, evaluation, experiments, models, training
from mllib.experiments import catalogue, records
from mllib.experiments.protocols import contest, conv4, resnet, search, wang
from mllib.experiments.runner import Outcome

SHIPPED_MODELS = {"omniglot-conv4": "conv4-vinyals-1-shot", "omniglot-resnet": "resnet-lake"}


@pytest.fixture
def toy(monkeypatch, digits):
    """A protocol of two trials, which is interrupted once the steps in ``allowed`` are used up."""
    steps, allowed = [], [float("inf")]

    def count(model):
        steps.append(1)
        if len(steps) > allowed[0]:
            steps.pop()
            raise KeyboardInterrupt
        return {}

    def trial(run, epochs):
        model = nn.Sequential(nn.Flatten(), nn.Linear(784, 10))
        options = {"epochs": epochs, "monitor": count, "monitor_every": 1}
        history = training.train_cross_entropy(model, digits[0], **options, **run)
        return Outcome({"accuracy": evaluation.accuracy(model, digits[1])}, {"loss": history.loss})

    def run(runner):
        for seed in (0, 1):
            runner.trial(trial, epochs=2, seed=seed)

    monkeypatch.setitem(catalogue.PROTOCOLS, "toy", catalogue.Protocol("", run))
    return steps, allowed


def test_an_interrupted_protocol_carries_on_to_the_same_result(toy, tmp_path, capsys):
    steps, allowed = toy
    whole = experiments.reproduce("toy", tmp_path / "whole")
    assert len(steps) == 26  # twelve steps each, and one reading before the first
    assert whole.trials[0].curves != whole.trials[1].curves

    command = ["reproduce", "toy", "--out", str(tmp_path / "cut")]
    allowed[0] = 26 + 22
    with pytest.raises(SystemExit):
        cli.main(command)
    assert "same command to carry on" in capsys.readouterr().err
    cut = experiments.Record.read(tmp_path / "cut" / "toy.json")
    assert (cut.complete, len(cut.where())) == (False, 1)

    allowed[0] += 6  # enough for the last epoch only
    cli.main(command)
    cut = experiments.Record.read(tmp_path / "cut" / "toy.json")
    assert cut.complete
    assert [(t.scores, t.curves) for t in cut.trials] == [
        (t.scores, t.curves) for t in whole.trials
    ]
    assert [path.name for path in (tmp_path / "cut").iterdir()] == ["toy.json"]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("{", "is damaged"),
        ('{"mine": 1}', "not an mllib record"),
        (json.dumps({"format": records.FORMAT, "version": records.VERSION + 1}), "upgrade"),
        ((records.SHIPPED / "conv4-vinyals-1-shot.json").read_text("utf-8"), "is a record of"),
    ],
)
def test_a_file_in_the_way_is_left_as_it_is(toy, tmp_path, content, told):
    (tmp_path / "toy.json").write_text(content, "utf-8")
    with pytest.raises(ValueError, match=told):
        experiments.reproduce("toy", tmp_path)
    assert (tmp_path / "toy.json").read_text("utf-8") == content


@pytest.mark.parametrize("seeds", [(0, 2), (0,), (2, 0, 1)])
def test_trials_of_two_recipes_never_share_a_record(monkeypatch, tmp_path, seeds):
    def reproduce(seeds):
        def run(runner):
            for seed in seeds:
                runner.trial(lambda _: Outcome({"accuracy": 0.5}), seed=seed)

        monkeypatch.setitem(catalogue.PROTOCOLS, "toy", catalogue.Protocol("", run))
        experiments.reproduce("toy", tmp_path)

    reproduce((0, 1))
    before = (tmp_path / "toy.json").read_bytes()
    with pytest.raises(ValueError, match="another recipe"):
        reproduce(seeds)
    assert (tmp_path / "toy.json").read_bytes() == before


def test_a_run_cannot_write_into_the_package(toy, tmp_path):
    (tmp_path / "link").symlink_to(records.SHIPPED)
    for folder in (records.SHIPPED, tmp_path / "link", models.weights.SHIPPED):
        with pytest.raises(ValueError, match="inside the package"):
            experiments.reproduce("toy", folder)


def test_the_list_names_every_protocol(capsys):
    cli.main(["reproduce"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines[:-2]] == list(experiments.PROTOCOLS)
    assert sum(" min " in line for line in lines) == len(experiments.shipped())


@pytest.mark.parametrize("name", experiments.shipped())
def test_a_shipped_record_holds_just_what_its_protocol_asks_for(name):
    record, asked = experiments.record(name), []

    class Replay:
        def trial(self, _, **settings):
            (found,) = (t for t in record.trials if t.settings == json.loads(json.dumps(settings)))
            asked.append(found)
            return found

    experiments.PROTOCOLS[name].run(Replay())
    assert record.complete
    assert sorted(map(id, asked)) == sorted(map(id, record.trials))
    assert all(t.scores and t.seconds and t.machine["hardware"] for t in record.trials)


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        *(
            (
                contest.trial,
                {**contest.RECIPE, **changes, "dataset": "digits", "scored_on": "validation"}
                | {"method": "cross-entropy", "value": 0.25, "epochs": 8, "batch_size": 64},
            )
            for changes in contest.CONTEST.values()
        ),
        (wang.trial, {**wang.RECIPE, "dataset": "digits", "method": "Hadsell", "epochs": 8}),
        (wang.trial, {**wang.RECIPE, "dataset": "digits", "method": "cross-entropy", "epochs": 8}),
        *(
            (
                contest.trial,
                {**contest.RECIPE, "dataset": "digits", "epochs": 4, "scored_on": "validation"}
                | {"method": method, "value": values[1], "batch_size": 64},
            )
            for method, (_, _, values) in contest.METHODS.items()
        ),
    ],
)
def test_the_two_stage_trials_learn(function, settings, tmp_path):
    outcome = function({"checkpoint": tmp_path / "run", "progress": False}, **settings)
    assert max(float(x) for name, x in outcome.scores.items() if "tight" not in name) > 0.85


def test_the_few_shot_trials_learn(monkeypatch, glyphs):
    few = glyphs[1][glyphs[1].labels < 24]
    monkeypatch.setattr(data, "omniglot", lambda *_, **__: (glyphs[0], few))
    monkeypatch.setattr(data, "alphabet_runs", lambda z, real=data.alphabet_runs: real(z, 5, 3))
    monkeypatch.setattr(conv4, "TEST_EPISODES", 50)
    short, run = {"episodes": 80, "ways": 20}, {"progress": False, "seed": 0}
    for outcome in (
        conv4.trial(run, **conv4.SHORT | short),
        resnet.trial(run, "vinyals", **resnet.RECIPE | short),
    ):
        assert outcome.scores["5-way 5-shot"].mean > 0.8
        assert len(outcome.weights) == 1


@pytest.mark.parametrize("method", search.METHODS)
def test_the_search_trials_learn(method, monkeypatch, glyphs):
    few = tuple(side[side.labels < 40] for side in glyphs)
    monkeypatch.setattr(data, "omniglot", lambda *_, **__: few)
    recipe = search.RECIPE | {"epochs": 4, "batch_size": 64}
    found = search.trial(
        {"progress": False}, method, dict([search.METHODS[method]]), "test", **recipe
    )
    pixels = evaluation.retrieval(few[1].images.flatten(1), few[1].labels)
    assert found.scores["MAP@R"].mean > 1.3 * pixels.map_at_r.mean


def test_chapter_10s_reading_of_its_record():
    table = experiments.table("search")
    plain, cosine, arcface, triplet, supcon, shuffled = (row["MAP@R"] for row in table.values())
    assert shuffled.mean + 0.1 < plain.mean < cosine.mean < arcface.mean < supcon.mean
    assert supcon.mean - supcon.ci95 > max(
        x.mean + x.ci95 for x in (plain, cosine, arcface, triplet)
    )
    assert abs(triplet.mean - arcface.mean) < arcface.ci95
    assert supcon.mean - shuffled.mean > 3 * (supcon.mean - plain.mean)
    assert supcon.mean > plain.mean + 0.05
    assert table["ArcFace"]["chosen"] == "scale 8, margin 1"


@pytest.mark.real_data
@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_the_shipped_weights_score_what_their_records_say(name):
    (trial,) = experiments.record(SHIPPED_MODELS[name]).where(seed=0)
    found = resnet.scores(models.pretrained(name), trial.settings["split"])
    for task, recorded in trial.scores.items():
        assert found[task].mean == pytest.approx(recorded, abs=2e-4)
        assert found[task].ci95 == pytest.approx(trial.intervals[task], abs=2e-4)


def test_the_records_meet_the_courses_claims():
    (small,), (large,) = (experiments.record(x).where(seed=0) for x in SHIPPED_MODELS.values())
    paper = torch.tensor([0.988, 0.997, 0.960, 0.989])
    assert (torch.tensor([small.scores[cell] for cell in conv4.CELLS]) > paper - 0.003).all()
    assert large.scores["20-way 1-shot"] >= 0.98
    assert large.scores["Lake's 20 runs"] > 1 - 0.033
    assert large.scores["within alphabets"] > 0.9


@pytest.mark.parametrize(
    ("split", "quoted", "allowed"),
    [("vinyals", [98.8, 99.7, 96.0, 98.9], 0.3), ("first-1050", [98.8, 99.8, 96.1, 99.2], 0.4)],
)
def test_chapter_7s_reading_of_its_records(split, quoted, allowed):
    trained = {k: experiments.record(f"conv4-{split}-{k}-shot").trials[0].scores for k in (1, 5)}
    for (cell, (_, shots)), published in zip(conv4.CELLS.items(), quoted, strict=True):
        assert 100 * trained[shots][cell] > published - allowed
        assert trained[1][cell] - trained[5][cell] > (0.004 if shots == 1 else -0.0005)


def test_chapter_7s_reading_of_the_resnets():
    vinyals, lake = (
        experiments.record(f"resnet-{split}").trials[0].scores["20-way 1-shot"]
        for split in ("vinyals", "lake")
    )
    assert 1 - vinyals < (1 - 0.96) / 2
    assert abs(vinyals - lake) < 0.003
    assert experiments.shipped() == list(experiments.PROTOCOLS)


def test_chapter_5s_reading_of_its_records():
    def clearly_above(a, b):
        return a.mean - b.mean > a.ci95 + b.ci95

    for dataset in ("MNIST", "Fashion-MNIST"):
        wang, smooth, fair = (
            [row[dataset] for row in experiments.table(name).values()]
            for name in ("wang", "smoothness", "contest")
        )
        assert clearly_above(wang[1], wang[0])
        assert clearly_above(wang[3], wang[2])
        assert abs(wang[4].mean - wang[3].mean) < wang[4].ci95
        assert smooth[0].mean > 5 * max(smooth[1].mean, smooth[2].mean)
        means = [score.mean for score in fair]
        assert (max(means), min(means)) == (means[0], means[2])  # cross-entropy, triplet
        assert means[0] - max(means[1:]) < 0.0025
        assert min(means) > max(score.mean for score in wang)
        assert min(means) >= {"MNIST": 0.985, "Fashion-MNIST": 0.9}[dataset]
        _, plain, h, z = (float(x[dataset][:5]) for x in experiments.table("tightness").values())
        assert h < plain < z
        lead = experiments.table("conditions")[f"{dataset}, 10,000 labels, convolutions"][
            "SupCon's lead"
        ]
        assert abs(lead.mean) < lead.ci95
