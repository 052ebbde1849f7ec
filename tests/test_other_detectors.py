import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

import robot_tral_export
from robot_tral import BundleError
from robot_tral.engines.bundle import Bundle
from robot_tral.engines.loader import Engines
from robot_tral.engines.manifest import PixelSpec
from robot_tral.engines.onnx_runtime import CpuEngine
from robot_tral.engines.parity import least_cosine
from robot_tral.perception.embedder import to_picture_boxes, to_pixels
from robot_tral.perception.owlvit import OwlVit
from robot_tral.perception.texts import Texts
from robot_tral_export import bundle_writer, calibration, int8, owlvit, samples, towers
from robot_tral_export.recipes import load_recipes, recipe_digest
from support import BREAKFAST, Notes, events, linked_copy, refusal, robot_tral
from test_export import snapshot

TEXT = {"hidden_size": 48, "intermediate_size": 96, "num_attention_heads": 2}
VISIONS = {
    "Owlv2": {"image_size": 168, "patch_size": 14, "hidden_size": 96, "num_attention_heads": 4},
    "OwlViT": {"image_size": 160, "patch_size": 16, "hidden_size": 120, "num_attention_heads": 3},
}
# Large, so that a graph with the usual 1e-5 would not match.
LAYERS = {"num_hidden_layers": 2, "layer_norm_eps": 0.05}


def checkpoint(folder, family="Owlv2", gain=1, offset=0, **vision):
    """A small random detector, whose log-odds are `gain` times the usual ones plus `offset`."""
    torch.manual_seed(0)
    vision = VISIONS[family] | LAYERS | {"intermediate_size": 208} | vision
    config = getattr(transformers, f"{family}Config")(
        text_config=TEXT | LAYERS, vision_config=vision, projection_dim=TEXT["hidden_size"]
    )
    model = getattr(transformers, f"{family}ForObjectDetection")(config)
    head = model.class_head
    with torch.no_grad():
        for layer in (*model.box_head.children(), head.dense0, head.logit_shift):
            if isinstance(layer, torch.nn.Linear):
                layer.weight.normal_(std=layer.in_features**-0.5)
        head.logit_shift.weight *= 0.2
        # Only with one scale for all boxes can the weights express an exact offset.
        head.logit_scale.weight.zero_()
        head.logit_scale.bias.fill_(8 * gain - 1)
        head.logit_shift.bias.fill_(offset / (8 * gain))
    model.save_pretrained(folder)
    size = dict.fromkeys(("height", "width"), vision["image_size"])
    images = getattr(transformers, f"{family}ImageProcessor")(size=size)
    tokenizer = transformers.AutoTokenizer.from_pretrained(calibration.REFERENCE)
    getattr(transformers, f"{family}Processor")(images, tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture
def copy(bundle, tmp_path):
    return linked_copy(bundle, tmp_path / "copy")


@pytest.fixture(scope="module", params=VISIONS)
def exported(request, bundle, tmp_path_factory):
    """The family, a checkpoint of it, and a bundle that holds it."""
    folder = tmp_path_factory.mktemp(request.param)
    source = checkpoint(folder / "my detector", request.param)
    models, notes = linked_copy(bundle, folder / "bundle"), Notes()
    result = robot_tral_export.export(models, progress=notes, detector=str(source))
    assert result.converted == ("detector",)
    assert "FP32" not in " ".join(notes.messages)
    return request.param, source, models


def anchors_of(models):
    bundle = Bundle(models)
    pixels = bundle.pixels("detector")
    engine = CpuEngine(bundle.path("detector", "gpu_image"), threads=1)
    outputs = engine.run(pixels=to_pixels(samples.scenes(), pixels))
    return calibration.anchors(
        outputs, bundle.arrays("detector", "vocabulary")["embeddings"], pixels
    )


def test_the_default_detector_gives_the_reference_anchors(bundle):
    assert Bundle(bundle).manifest.models["detector"].source == calibration.REFERENCE
    assert anchors_of(bundle) == pytest.approx(calibration.REFERENCE_ANCHORS, abs=0.02)


def test_another_detector_is_brought_to_the_reference_anchors(exported):
    assert anchors_of(exported[2]) == pytest.approx(calibration.REFERENCE_ANCHORS, abs=0.1)


@pytest.mark.parametrize("size", [(640, 480), (301, 480), (90, 50), (3001, 1000), (168, 168)])
def test_padding_matches_transformers(demo, size):
    picture = demo[0].resize(size)
    processor = transformers.Owlv2ImageProcessor(size={"height": 168, "width": 168})
    theirs = processor(picture, do_normalize=False, return_tensors="pt").pixel_values[0]
    ours = to_pixels([picture], PixelSpec(168, "pad", "bilinear"))[0]
    errors = np.abs(ours - 255 * theirs.permute(1, 2, 0).numpy())
    assert errors.mean() < 0.6
    assert errors.max() < 12


def test_boxes_are_clipped_to_the_picture_within_its_padding():
    boxes = np.array([[0.1, 0.1, 0.5, 0.25], [-0.1, 0.4, 1.1, 0.9], [0.2, 0.6, 0.3, 0.8]])
    mapped = to_picture_boxes(boxes, Image.new("RGB", (200, 100)), PixelSpec(16, "pad", "bilinear"))
    assert mapped.tolist() == [[20, 20, 100, 50], [0, 80, 200, 100], [40, 100, 60, 100]]


@pytest.mark.parametrize(("device", "least", "slack"), [("cpu", 0.99, 0.02), ("gpu", 0.999, 0.01)])
def test_boxes_and_scores_match_transformers(exported, device, least, slack):
    family, source, models = exported
    model = getattr(transformers, f"{family}ForObjectDetection").from_pretrained(source)
    processor = getattr(transformers, f"{family}Processor").from_pretrained(source)
    engines = Engines(models)
    detector = OwlVit(engines, Texts.from_bundle(engines, fetch=None))
    detector.graph._engine = CpuEngine(engines.bundle.path("detector", f"{device}_image"))
    queries = engines.text_tower("detector").embed(BREAKFAST)
    for scene in samples.scenes():
        with torch.no_grad():
            theirs = model(**processor(text=[list(BREAKFAST)], images=scene, return_tensors="pt"))
        (found,) = processor.post_process_grounded_object_detection(theirs, -1, [scene.size[::-1]])
        ours = detector.propose(scene)
        boxes = found["boxes"].numpy().clip(0, np.tile(scene.size, 2))
        assert np.abs(ours.boxes - boxes).max() < slack * max(scene.size)
        assert least_cosine([ours.embeddings[None]], [theirs.class_embeds.numpy()]) > least
        # Calibration may change log-odds by a rising affine map, and by nothing else.
        logits = ours.embeddings @ queries.T * ours.state[:, :1] + ours.state[:, 1:]
        assert np.corrcoef(logits.ravel(), theirs.logits.numpy().ravel())[0, 1] > least


def test_another_scale_and_offset_find_the_same_objects(exported, copy, table, tmp_path):
    family, _, models = exported
    checkpoint(tmp_path / "shifted", family, gain=0.4, offset=-5)
    robot_tral("export", "--models", copy, "--detector", "shifted", cwd=tmp_path)
    first, second = (
        events("find", *BREAKFAST, "--models", folder, "--source", table, "--all")[0]["objects"]
        for folder in (models, copy)
    )
    assert first
    for key in ("name", "box"):
        assert [found[key] for found in first] == [found[key] for found in second]
    scores = [[found["confidence"] for found in objects] for objects in (first, second)]
    assert scores[0] == pytest.approx(scores[1], abs=0.002)


def test_a_bundle_keeps_its_detector_until_the_checkpoint_changes(copy, tmp_path, monkeypatch):
    source = checkpoint(tmp_path / "owl")

    def converted(**options):
        return robot_tral_export.export(copy, **options).converted

    assert converted(detector=str(source)) == ("detector",)
    model = Bundle(copy).manifest.models["detector"]
    assert (model.source, model.licence) == (str(source), "see the checkpoint's own terms")
    assert converted(detector=str(source)) == ()
    checkpoint(source, offset=1)
    assert converted(detector=str(source)) == ("detector",)

    shutil.rmtree(source)
    assert converted() == converted(encoder="ViT-B-32") == ()
    monkeypatch.setattr(bundle_writer, "vocabulary_texts", lambda _: {"a new name": []})
    with pytest.raises(BundleError, match="is not a folder"):
        converted()


def test_changed_settings_make_a_checkpoint_out_of_date(tmp_path):
    recipe = load_recipes(None, str(checkpoint(tmp_path)))["detector"]
    before = recipe_digest("detector", recipe)
    checkpoint(tmp_path, layer_norm_eps=1e-6)
    assert recipe_digest("detector", recipe) != before


def test_naming_the_default_detector_changes_nothing(copy):
    assert robot_tral_export.export(copy, detector=calibration.REFERENCE).converted == ()


def test_a_detector_that_int8_spoils_runs_in_fp32(copy, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "_NORMED_STEP", np.float32(4))
    source, notes = checkpoint(tmp_path / "owl"), Notes()
    result = robot_tral_export.export(copy, progress=notes, detector=str(source))
    assert "FP32" in " ".join(notes.messages)
    assert result.manifest.models["detector"].parity["cpu_image"] > 0.999
    assert len(list(copy.glob("cpu/detector_image-*"))) == 1


def test_a_checkpoint_in_half_precision_is_read_in_full(tmp_path):
    model = transformers.Owlv2ForObjectDetection.from_pretrained(checkpoint(tmp_path / "owl"))
    shutil.copytree(tmp_path / "owl", tmp_path / "half")
    model.to(torch.bfloat16).save_pretrained(tmp_path / "half")
    full, half = (owlvit.load_owlvit(str(tmp_path / name)).image for name in ("owl", "half"))
    assert least_cosine(half.see(samples.scenes()), full.see(samples.scenes())) > 0.999


def another_model(folder):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))


def without_heads(folder):
    transformers.Owlv2Model.from_pretrained(checkpoint(folder)).save_pretrained(folder)


def without(pattern):
    return lambda folder: [path.unlink() for path in list(checkpoint(folder).glob(pattern))]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: None, "is not a folder"),
        (lambda folder: folder.mkdir(), "holds no config.json"),
        (another_model, "of type bert"),
        (without_heads, "lacks weights"),
        (without("*.safetensors"), "cannot be loaded"),
        (without("tokenizer*"), "lacks its image processor or tokenizer"),
        (without("*processor_config.json"), "lacks its image processor or tokenizer"),
        (lambda folder: checkpoint(folder, hidden_act="relu"), "layers that cannot be exported"),
        (lambda folder: checkpoint(folder, intermediate_size=200), "multiple of 16"),
        (lambda folder: checkpoint(folder, image_size=56), "fewer than 40"),
        (lambda folder: checkpoint(folder, offset=float("nan")), "cannot be calibrated"),
    ],
)
def test_a_wrong_checkpoint_is_explained(copy, tmp_path, make, cause):
    make(tmp_path / "owl")
    before = snapshot(copy)
    with pytest.raises(BundleError, match=cause):
        robot_tral_export.export(copy, detector=str(tmp_path / "owl"))
    assert snapshot(copy) == before


def test_a_tower_beyond_the_onnx_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(towers, "_MAX_TOWER_PARAMETERS", 100_000)
    with pytest.raises(BundleError, match="too large"):
        owlvit.load_owlvit(str(checkpoint(tmp_path)))


def test_a_name_that_cannot_be_downloaded_is_explained(copy, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    before = snapshot(copy)
    line = refusal("export", "--models", copy, "--detector", "nobody/no-detector")
    assert "nobody/no-detector cannot be loaded" in line
    assert snapshot(copy) == before
