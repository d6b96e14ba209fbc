"""What each chapter's text says about its outputs. ``nb`` holds the variables of a finished run."""

import math
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import torch

from mllib import evaluation, experiments
from mllib.training import train_two_stage
from mllib.widgets.forces import forces


def hold(chapter, variables):
    globals()[chapter](SimpleNamespace(**variables))
    if sys.platform == "linux":
        # Not ru_maxrss, which a process inherits from the one that started it.
        peak = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())[1]
        assert int(peak) * 1024 < 3e9


def above(a, b):
    """Is score ``a`` higher than ``b`` by more than the larger of their intervals?"""
    return a.mean - b.mean > max(a.ci95, b.ci95)


def let_go(loss, variant, z, labels, setting):
    """Return the points of a force field at each step, and its last loss."""
    path, labels = [torch.as_tensor(z)], torch.as_tensor(labels)
    for _ in range(400):
        found = forces(loss, variant, path[-1], labels, torch.tensor(setting))
        path.append(found["next"])
    return torch.stack(path), found["value"]


def cross_entropy(nb):
    assert (nb.impostor - nb.digit).norm() < (nb.trio[1] - nb.digit).norm()
    assert max(nb.curve[-20:]) < nb.curve[0] / 2
    assert abs(nb.history.loss[0] - math.log(10)) < 0.05
    assert nb.history["validation accuracy"][1] > 0.9
    pixels, untrained, trained = nb.scores.values()
    assert pixels.mean > 0.95
    assert abs(pixels.mean - untrained.mean) < 0.015
    assert above(trained, pixels)
    assert above(trained, untrained)
    assert abs(trained.mean - nb.own_score.mean) < 0.005
    assert nb.tightness["raw pixels"] < 0.5 < nb.tightness["trained encoder"]
    assert float(nb.softmax_scene(0.1, "wrong").readout["loss"]) > 6
    assert float(nb.softmax_scene(0.1, "right").readout["loss"]) < 1e-3
    assert nb.my_score.mean > 0.95
    assert nb.loop_score.mean > 0.93


def pair_loss(nb):
    path, loss = let_go("pair", "pair", nb.dots, nb.kinds, 1.0)
    gaps, alike = evaluation.pair_distances(path[-1], nb.kinds)
    assert max(loss, gaps[alike].max()) < 1e-3
    assert gaps[~alike].min() > 0.99
    ends = {m: nb.training_scene(m, max(nb.moments)).readout for m in (0.5, 1.0, 2.0)}
    for margin, end in ends.items():
        assert abs(end["radius"] / margin / ends[1.0]["radius"] - 1) < 0.15
        assert abs(end["tightness"] - ends[1.0]["tightness"]) < 0.03
    D = nb.distances["trained, 16-D"]
    assert D[nb.similar].median() < 0.25
    assert 0.9 < D[~nb.similar].median() < 1.3
    assert above(nb.scores["raw pixels"], nb.scores["trained, 2-D"])
    assert above(nb.scores["trained, 16-D"], nb.scores["raw pixels"])
    healthy, collapsed = nb.rows.values()
    assert collapsed["final loss"] < healthy["final loss"] / 100
    assert collapsed["radius"] < 0.01
    assert collapsed["5-NN accuracy"].mean < 0.3
    assert nb.my_score.mean > 0.85


def triplets(nb):
    for mining in ("all", "semihard", "hard"):
        path, loss = let_go("triplet", mining, nb.mixed, nb.kinds, 0.5)
        assert loss < 1e-3
        sorted_out = evaluation.retrieval(path[-1], nb.kinds).map_at_r.mean == 1
        assert sorted_out == (mining != "semihard")
        assert evaluation.tightness(path[-1], nb.kinds) < 0.995
    radius = path.std(dim=1).norm(dim=1)
    assert radius.min() < 0.7 * radius[0]
    assert nb.partnered.all()
    accuracy = {name: row["5-NN accuracy"] for name, row in nb.results.items()}
    for name in ("all", "semihard", "N-pair"):
        assert above(accuracy[name], accuracy["raw pixels"])
        assert abs(accuracy[name].mean - accuracy["all"].mean) < 0.01
        assert nb.histories[name]["triplets not yet easy"][1] < 0.3
    assert nb.histories["hard"]["triplets not yet easy"][-1] == 1
    assert not above(accuracy["hard"], accuracy["untrained"])
    assert nb.results["hard"]["radius"] < 0.02
    assert abs(nb.results["hard"]["final loss"] - nb.MARGIN) < 0.005
    assert abs(nb.results["semihard"]["final loss"] - nb.MARGIN / 2) < 0.02
    assert nb.radius > 10 * nb.results["hard"]["radius"]


def supcon(nb):
    warm, cold = (let_go("supcon", "out", nb.five, [0, 0, 0, 1, 1], t)[0][-1] for t in (0.5, 0.03))
    assert warm[0] @ warm[3] < -0.99 < -0.5 < cold[0] @ cold[3]
    assert nb.spectra["SupCon"][:9].sum() > 0.97 > 0.8 > nb.spectra["NT-Xent"][:9].sum()
    assert nb.spectra["SupCon"][8] > 10 * nb.spectra["SupCon"][11]
    pixels, own, labelled = (nb.scores[name] for name in ("raw pixels", "NT-Xent", "SupCon"))
    assert above(pixels["all labels"], own["all labels"])
    assert above(own["100 labels"], pixels["100 labels"])
    assert above(labelled["all labels"], pixels["all labels"])
    assert labelled["all labels"].mean - labelled["100 labels"].mean < 0.01
    assert nb.by_push > 3 * nb.by_count
    assert nb.floor < sum(nb.curve[-50:]) / 50 < nb.floor + 0.6 < nb.collapsed
    cold, usual, hot = (nb.by_temperature.scenes[tau,].readout for tau in (0.02, 0.1, 1.0))
    assert cold["uniformity"] > usual["uniformity"] > hot["uniformity"]
    assert above(usual["5-NN accuracy"], cold["5-NN accuracy"])
    assert cold["alignment"] < hot["alignment"]
    assert above(usual["5-NN accuracy"], hot["5-NN accuracy"])
    assert nb.my_score.mean > 0.97


def two_stage(nb):
    for d in nb.sets:
        score = {name: row[d].mean for name, row in nb.scores.items() if name != "chance"}
        assert score["raw pixels"] < score["softmax twice"] < score["cross-entropy"]
        assert max(nb.tuning, key=lambda tau: nb.tuning[tau][d].mean) != "τ = 1.0"
        for name in ("Hadsell", "SupCon"):
            rivals = ("softmax twice", "cross-entropy", "cross-entropy with a temperature")
            twice, plain, fair = (nb.leads[f"{name} over {rival}"][d] for rival in rivals)
            assert twice.mean > twice.ci95
            assert twice.mean > plain.mean > max(fair.mean, 0)
            assert abs(fair.mean) < 0.005
            assert nb.tightness[f"{name}, h"][d] < nb.tightness[f"{name}, z"][d]
            assert nb.tightness[f"{name}, h"][d] < nb.tightness["cross-entropy, h"][d]
    warm, cold = (nb.one_stage(nb.last, tau)[1]["h"][-1] for tau in (1.0, 0.0625))
    assert evaluation.tightness(cold, nb.labels) < evaluation.tightness(warm, nb.labels)
    assert nb.my_score.mean > 0.87

    encoder, options = nb.begin(nb.last)  # the solution of Exercise 2
    parts = nb.sets[nb.last]
    headless = train_two_stage(encoder, parts["train"], head=nb.nn.Identity(), **options)
    h = evaluation.embed(encoder, parts["shown"].images)
    assert (
        evaluation.tightness(h, parts["shown"].labels) > nb.tightness["SupCon, h"][nb.last] + 0.15
    )
    accuracy = evaluation.accuracy(headless.classifier, parts["test"])
    assert abs(accuracy.mean - nb.scores["SupCon"][nb.last].mean) < 0.01


def prototypes(nb):
    for task in nb.tasks:
        score = {name: row[task].mean for name, row in nb.scores.items() if name != "chance"}
        assert max(score["raw pixels"], score["untrained"]) < 0.6
        assert score["Euclidean"] > score["cosine"] + 0.1
        assert score["cosine, τ = 0.05"] > score["Euclidean"]
        assert (
            score["untrained"] + 0.2
            < score["a classifier's hidden layer"]
            < score["Euclidean"] - 0.02
        )
    assert nb.histories["cosine"].loss[-1] > 2 * nb.histories["Euclidean"].loss[-1]
    assert (
        len({nb.regions_scene(5, "euclidean", tau).readout["accuracy"] for tau in (0.1, 10)}) == 1
    )
    assert min(nb.my_score.mean, nb.episode_score.mean) > 0.9


def omniglot(nb):
    ours = {task: score.mean for task, score in nb.scores["this run"].items()}
    assert ours["5-way 1-shot"] > 0.95
    for task, score in nb.scores["a classifier, as briefly"].items():
        assert -0.002 < ours[task] - score.mean < (0.03 if "1-shot" in task else 0.01)
    redrawn, turned, other = nb.apart.values()
    assert redrawn < 0.6 * other < 0.9 * other < turned
    published = experiments.table("omniglot")["Snell et al., vinyals (quoted)"]
    gaps = {task: float(published[task][:-1]) / 100 - ours[task] for task in ours}
    assert min(gaps.values()) > 0
    assert max(gaps, key=gaps.get) == "20-way 1-shot"
    assert above(nb.rows["across alphabets"], nb.rows["within one alphabet, on average"])
    base, halved, second = (
        1 - nb.episode_scene(ways, shots, 1).readout["300 episodes"].mean
        for ways, shots in [(20, 1), (10, 1), (20, 2)]
    )
    assert second < 0.5 * base < halved < 0.75 * base
    assert nb.my_score.mean > 0.85

    # The sketchpad's redrawn strokes are close enough to Omniglot for the encoder to read them.
    pad = nb.pad
    shapes = {"N": [(0, 9), (0, 0), (7, 9), (7, 0)], "Z": [(0, 0), (8, 0), (0, 9), (8, 9)]}
    shapes["triangle"] = [(0, 9), (4, 0), (8, 9), (0, 9)]
    for name, line in shapes.items():
        pad.teach(name, [line])
    for name, line in shapes.items():
        slanted = [(1.1 * x + 0.15 * y, y + 0.1 * x) for x, y in line]
        assert next(iter(pad.classify([slanted]))) == name


def limits(nb):
    by_mean, by_neighbour = nb.noisy.values()
    assert abs(by_mean[0] - by_neighbour[0]) < 0.01
    assert by_mean[0] - by_mean[1] < 0.02
    for wrong in (1, 2, 3):
        assert abs(by_neighbour[0] - by_neighbour[wrong] - wrong / 5) < 0.03
        assert by_mean[wrong] > by_neighbour[wrong] + 0.1
    assert nb.from_mllib.argmax() == 1

    def gaussians(shots, lam):
        return float(nb.shapes.scenes[shots, lam].readout["Gaussians, over many episodes"][:-1])

    assert gaussians(50, 0.01) > gaussians(50, 0.5) > gaussians(50, 1.0)
    assert all(gaussians(shots, 0.5) > gaussians(shots, 0.001) for shots in (2, 3))
    assert gaussians(1, 0.001) == gaussians(1, 1.0)
    gains = [row["Gaussians"].mean - row["prototypes"].mean for row in nb.shaped.values()]
    assert max(map(abs, gains[:2])) < 0.003
    assert 0 < gains[2] < gains[3]
    assert 0 < gains[4] < gains[5]

    for name in ("Omniglot Conv-4", "Omniglot ResNet"):
        home, numerals, clothes = nb.travel[name].values()
        assert 1 - numerals.mean > 5 * (1 - home.mean)
        assert above(numerals, nb.travel["raw pixels"]["MNIST"])
        assert above(nb.travel["raw pixels"]["Fashion-MNIST"], clothes)
    (_, mixed, mixed_openly), (_, novel, novel_openly) = (x.values() for x in nb.hidden.values())
    assert mixed.mean > 0.9
    assert above(mixed, mixed_openly)
    assert 1 / 9 + novel.ci95 < novel.mean < 0.5
    assert novel_openly.mean < 0.06
    assert nb.my_score.mean > 0.85


def your_data(nb):
    means = [a.mean() for a in nb.accuracy.values()]
    assert max(means) - min(means) < min(a.max() - a.min() for a in nb.accuracy.values())
    assert means[0] > max(means) - 0.01
    table, frequencies, convolutions = (row["accuracy"] for row in nb.heard.values())
    assert above(frequencies, table)
    assert abs(frequencies.mean - 2 / 3) < frequencies.ci95 < convolutions.mean - 0.9
    patients, friedman = ({n: a.mean() for n, a in row.items()} for row in nb.r2.values())
    assert patients["linear"] > max(patients.values()) - 0.02
    assert patients["contrastive"] > patients["linear"] - 0.04
    assert abs(friedman["contrastive"] - friedman["boosted trees"]) < 0.03
    assert friedman["contrastive"] > friedman["linear"] + 0.1
    for (rows,), scene in nb.by_rows.scenes.items():
        lead = scene.readout["R², contrastive"] - scene.readout["R², linear"]
        assert lead < 0.06 if rows <= 100 else lead > 0.1
    pixels, conv4, resnet = (row["accuracy"] for row in nb.reading.values())
    assert above(conv4, pixels)
    assert above(resnet, pixels)
    assert nb.reader.predict([nb.another])[0] == "a tick"
    pixels, backbone = (row["accuracy"] for row in nb.looking.values())
    assert abs(backbone.mean - pixels.mean) < pixels.ci95
    assert nb.my_score > 0.25


def search(nb):
    score = {name: row["MAP@R"] for name, row in nb.scores.items()}
    assert above(score["SupCon"], score["cross-entropy"])
    assert not above(score["SupCon, shuffled"], score["cross-entropy"])
    assert nb.scores["SupCon"]["Recall@10"].mean > 0.9 > 0.5 > score["SupCon"].mean
    assert nb.tested.auroc > 0.96 > 0.5 > nb.tested.true_accepts
    assert nb.tested.false_accepts > 1.2 * nb.chosen.false_accepts
    left = [float(scene.readout["true accepts"][:-1]) for scene in nb.by_rate.scenes.values()]
    assert left == sorted(set(left))
    assert left[1] < left[3] / 2
    assert nb.gain.mean > nb.gain.ci95
    for row in nb.shop.values():
        assert row["from the catalogue"].mean < row["Recall@1"].mean - 0.15
    assert abs(nb.my_score.mean - score["ArcFace"].mean) < 0.03


def two_towers(nb):
    hot, learned, masked = nb.reading.values()
    assert min(learned["seen captions"].mean, learned["new captions"].mean) > 0.5
    assert above(learned["seen captions"], hot["seen captions"])
    assert above(learned["new captions"], hot["new captions"])
    assert 0.03 < learned["final τ"] < 0.07
    assert masked["final loss"] < learned["final loss"] / 2
    found = nb.test.labels[nb.similarity["τ learned"].topk(5, dim=0).indices]
    wanted = torch.arange(120)
    assert (found // 10 != wanted // 10).float().mean() < 0.03 < (found != wanted).float().mean()

    frozen, photos, paired = nb.by_product.values()
    assert frozen.mean() < photos.mean() < paired.mean()
    gain = nb.shop["InfoNCE, photo to catalogue"]["gain"]
    assert gain.mean > gain.ci95

    _, counts, bert, shallow, tuned, mini = nb.routing.values()
    assert abs(bert["1-shot"].mean - counts["1-shot"].mean) < 0.04
    assert above(bert["1-shot"], shallow["1-shot"])
    assert above(tuned["1-shot"], bert["1-shot"])
    assert not above(tuned["5-shot"], bert["5-shot"])
    assert all(mini[task].mean > max(tuned[task].mean, bert[task].mean) + 0.05 for task in mini)

    by_probability, by_distance = (next(iter(row.values())) for row in nb.areas.values())
    assert 0.8 < by_probability < by_distance
    for (rate,), scene in nb.by_rate.scenes.items():
        assert abs(float(scene.readout["genuine refused"][:-1]) / 100 - rate) < 0.02 + 0.25 * rate
    assert nb.my_score.mean > 0.5
