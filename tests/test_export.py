import json
import shutil
import signal
import subprocess

import numpy as np
import onnx
import open_clip
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import robot_tral_export
from robot_tral import BundleError
from robot_tral.boxes import iou
from robot_tral.engines.bundle import Bundle
from robot_tral.engines.loader import Engines
from robot_tral.engines.onnx_runtime import CpuEngine
from robot_tral.engines.parity import least_cosine
from robot_tral.imaging import read_picture
from robot_tral.perception.embedder import to_pixels
from robot_tral_export import clip, convert, samples
from robot_tral_export.int8 import quantise_patches, quantise_weight
from robot_tral_export.tokenizer import clip_tokenizer
from support import BOXES, BREAKFAST, events, linked_copy, name_at, refusal, robot_tral, wait_until
from teacher import ROBOT_TRAL

TINY_TEXT = {"context_length": 16, "vocab_size": 49408, "width": 64, "heads": 2, "layers": 1}
TINY_VIT = {"image_size": 64, "layers": 2, "width": 128, "patch_size": 16}
TINY_RESNET = {"image_size": 64, "layers": [1, 1, 1, 1], "width": 16, "patch_size": None}


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.stat().st_mtime_ns for path in files}


def local_checkpoint(folder, vision):
    torch.manual_seed(0)
    config = {"embed_dim": 64, "vision_cfg": vision, "text_cfg": TINY_TEXT}
    folder.mkdir()
    torch.save(open_clip.CLIP(**config).state_dict(), folder / "open_clip_pytorch_model.bin")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    return folder


@pytest.fixture
def copy(bundle, tmp_path):
    yield linked_copy(bundle, tmp_path / "copy")
    shutil.rmtree(tmp_path / "copy")


@pytest.fixture(scope="module")
def original():
    return clip.load_clip("ViT-B-32")


def test_a_second_export_does_nothing(bundle):
    before = snapshot(bundle)
    assert "up to date" in robot_tral("export", "--models", bundle, "--encoder", "vit-b/32").stdout
    assert snapshot(bundle) == before


def test_a_bundle_for_one_device_is_half_the_size_and_stays_so(copy, table):
    (done,) = events("export", "--models", copy, "--graphs", "CPU")
    assert (done["converted"], done["graphs"]) == ([], ["cpu"])
    assert done["bytes"] <= sum((copy / name).stat().st_size for name in snapshot(copy)) < 600e6
    assert robot_tral_export.export(copy).graph_sets == ("cpu",)
    assert "bowl" in robot_tral("find", "bowl", "--models", copy, "--source", table).stdout
    assert "for the CPU\n" in robot_tral("doctor", "--models", copy).stdout.replace("\n ", "")
    with pytest.raises(BundleError, match="only for a CPU"):
        Bundle(copy).path("clip", "gpu_image")


def test_a_bundle_for_a_gpu_is_refused_on_a_cpu(copy, table):
    assert "for the GPU" in robot_tral("export", "--models", copy, "--graphs", "gpu").stdout
    assert "--graphs both" in refusal("find", "bowl", "--models", copy, "--source", table)


@pytest.mark.parametrize("size", [(768, 576), (640, 768)])
def test_the_detectors_boxes_are_as_tight_at_a_frames_own_shape(bundle, demo, size):
    engine = Engines(bundle).load("detector", "image")

    def fits(size):
        embeddings, boxes, _ = engine.run(pixels=np.asarray(demo[0].resize(size))[None])
        assert embeddings.shape[1] == size[0] * size[1] // 32**2
        return iou(np.array(list(BOXES.values())), boxes[0] * (demo[0].size * 2)).max(axis=1)

    assert fits(size).mean() > fits((768, 768)).mean() - 0.02


def test_gpu_graphs_keep_to_what_tensorrt_takes(bundle):
    graphs = sorted((bundle / "gpu").iterdir())
    assert len(graphs) == len(list((bundle / "cpu").iterdir())) == len(Bundle(bundle).graphs())
    for path in graphs:
        model = onnx.load(path)
        kinds = {node.op_type for node in model.graph.node}
        assert model.ir_version <= 10
        assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 18)]
        assert kinds.isdisjoint({"Attention", "ArgMax", "Pow", "DynamicQuantizeLinear"})
        assert all(node.op_type == "Cast" for node in model.graph.node if "pixels" in node.input)


def test_int8_embeddings_match_torch_on_photographs(bundle, original, data):
    paths = (
        sorted(data.glob("groceries/pool/*/*"))[::100]
        + sorted(data.glob("many-homes/pool/*"))[::10]
    )
    pictures = [read_picture(path) for path in paths]
    engine, pixels = (
        Engines(bundle).load("clip", "image"),
        to_pixels(pictures, original.image.pixels),
    )
    (together,) = engine.run(pixels=pixels)
    assert np.sum(together * original.image.see(pictures)[0], axis=1).min() > 0.99
    assert together[3] @ engine.run(pixels=pixels[3:4])[0][0] > 0.9999


@given(st.text("abcXYZ éüñ茶 019 '.,-()/+", max_size=60))
def test_the_tokenizer_matches_open_clip(tokenizers, text):
    ours, theirs = tokenizers
    expected = theirs([text])[0]
    assert ours.encode(text).ids == expected[: expected.argmax() + 1].tolist()


@pytest.fixture(scope="module")
def tokenizers():
    return clip_tokenizer(77), open_clip.get_tokenizer("ViT-B-32")


@given(st.integers(0, 1000))
def test_int8_weights_cannot_saturate_sixteen_bits(seed):
    weight = np.random.default_rng(seed).standard_cauchy((16, 8)).astype(np.float32)
    levels, steps = quantise_weight(weight)
    assert 255 * np.abs(levels[0::2].astype(int) + levels[1::2]).max() <= 32767
    assert np.all(np.abs(levels * steps - weight) <= 0.501 * steps)


@given(st.integers(0, 1000))
def test_patch_weights_cannot_saturate_and_their_errors_cancel(seed):
    weight = np.random.default_rng(seed).uniform(-1, 1, (16, 16, 3, 8)).astype(np.float32)
    levels, steps = quantise_patches(weight)
    assert 255 * np.abs(levels[0::2].astype(int) + levels[1::2]).max() <= 32767
    errors = (levels * steps).reshape(weight.shape) - weight
    assert np.all(np.abs(errors) <= 2.01 * steps)
    assert np.all(np.abs(errors.sum(axis=(0, 1))) <= 0.51 * steps)


def test_an_interrupted_export_leaves_the_bundle_whole(copy, tmp_path):
    before, checkpoint = snapshot(copy), local_checkpoint(tmp_path / "clip", TINY_VIT)
    command = [ROBOT_TRAL, "export", "--models", copy, "--encoder", checkpoint]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as export:
        wait_until(lambda: list(copy.glob(".staging/cpu/*")))
        export.send_signal(signal.SIGSTOP)
        assert "Another export" in refusal(*command[1:])
        export.send_signal(signal.SIGKILL)
    assert before.items() <= snapshot(copy).items()
    assert "up to date" in robot_tral("export", "--models", copy).stdout


def test_answers_and_lessons_carry_over_to_vit_b_16(copy, crops, tmp_path, monkeypatch):
    source = ("--models", copy, "--whole-frame", "--source", crops / "bowl" / "0.png")
    events(
        "run", "--task", "t", "--objects", "part 7,cup", "--budget", 1, *source, typed="part 7\n"
    )
    robot_tral("memory", "export", tmp_path / "lesson")
    robot_tral("memory", "import", tmp_path / "lesson", "--memory", tmp_path / "other")

    before, texts = snapshot(copy), convert.vocabulary_texts("clip")
    monkeypatch.setattr(convert, "vocabulary_texts", lambda _: dict([*texts.items()][::20]))
    result = robot_tral_export.export(copy, "ViT-B/16")
    assert result.converted == ("clip",)
    assert result.manifest.models["clip"].parity["cpu_image"] > 0.99
    assert len(snapshot(copy)) == len(before)
    assert "up to date" in robot_tral("export", "--models", copy).stdout
    for memory in ((), ("--memory", tmp_path / "other")):
        found = robot_tral("find", *source, *memory)
        assert "Embedding saved answers" in found.stderr
        assert "part 7" in found.stdout


@pytest.mark.parametrize("vision", [TINY_VIT, TINY_RESNET], ids=["vit", "traced"])
def test_a_local_checkpoint(copy, tmp_path, vision, table):
    checkpoint = local_checkpoint(tmp_path / "my clip", vision)
    result = robot_tral_export.export(copy, str(checkpoint))
    assert result.manifest.models["clip"].source == str(checkpoint)
    (found,) = events("find", *BREAKFAST, "--models", copy, "--source", table, "--all")
    assert {name_at(each["box"]) for each in found["objects"]} >= set(BREAKFAST)


def test_a_checkpoint_file_needs_its_architecture(original, tmp_path):
    model = open_clip.create_model("ViT-B-32-quickgelu", "openai")
    torch.save(model.state_dict(), tmp_path / "clip.pt")
    with pytest.raises(BundleError, match="Name the architecture"):
        clip.load_clip(str(tmp_path / "clip.pt"))
    loaded = clip.load_clip(f"ViT-B-32-quickgelu:{tmp_path / 'clip.pt'}")
    (tmp_path / "clip.pt").unlink()
    assert np.allclose(loaded.text.embed(["a bowl"]), original.text.embed(["a bowl"]))


def test_a_graph_that_differs_fails_the_export(copy, tmp_path, monkeypatch):
    checkpoint, before = local_checkpoint(tmp_path / "clip", TINY_VIT), snapshot(copy)
    monkeypatch.setattr(convert, "to_pixels", lambda *args: to_pixels(*args)[..., ::-1].copy())
    with pytest.raises(BundleError, match="differs from its torch original"):
        robot_tral_export.export(copy, str(checkpoint))
    assert snapshot(copy) == before


def test_the_check_notices_another_preprocessing(bundle, original):
    pictures = samples.views()
    squashed = np.stack([np.asarray(picture.resize((224, 224))) for picture in pictures])
    graph = Bundle(bundle).path("clip", "gpu_image")
    assert least_cosine(CpuEngine(graph).run(pixels=squashed), original.image.see(pictures)) < 0.98


def test_a_damaged_file_is_named_and_exported_again(copy, monkeypatch):
    monkeypatch.setattr(convert, "vocabulary_texts", lambda _: {"tea": ["tea"]})  # It is quicker.
    graph = Bundle(copy).path("sentences", "cpu_text")
    graph.unlink()
    graph.write_bytes(b"cut short")
    assert graph.name in refusal("plan", "--task", "make tea", "--models", copy)
    assert robot_tral_export.export(copy).converted == ("sentences",)
    CpuEngine(graph)


@pytest.mark.parametrize(
    ("encoder", "cause"),
    [("ViT-Z-1", "neither"), ("ViT-B-32:nope", "no weights"), ("ViT-B-16-SigLIP", "tokenizer")],
)
def test_a_wrong_encoder_is_explained(copy, encoder, cause):
    with pytest.raises(BundleError, match=cause):
        robot_tral_export.export(copy, encoder)
