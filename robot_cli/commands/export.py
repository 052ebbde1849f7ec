"""robot-tral export"""

from contextlib import closing
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.output import emit, say


def export(
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="An open_clip model: ViT-B-16, NAME:TAG, NAME:FILE, hf-hub:ID or a folder. "
            "Default: the bundle's own, or OpenAI's ViT-B-32.",
        ),
    ] = None,
    detector: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="An OWL-ViT or OWLv2 checkpoint: a Hugging Face id or a folder. "
            "Default: the bundle's own, or google/owlvit-base-patch32.",
        ),
    ] = None,
    graphs: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="Keep only the graphs for a cpu or a gpu, which halves the bundle, or both. "
            "Default: the bundle's own, or both.",
        ),
    ] = None,
    device: options.Device = None,
    models: options.Models = None,
    memory: options.IgnoredMemory = None,
    json: options.Json = False,
) -> None:
    """Download the models, write the ONNX bundle, and build its TensorRT engines."""
    import robot_tral_export
    from robot_cli.progress import ShownProgress
    from robot_tral.engines.loader import Engines, choose_device
    from robot_tral.errors import BundleError
    from robot_tral_export.bundle_writer import graph_sets_named, missing_packages

    own = choose_device(device).graphs  # A typo should not wait for the export.
    if graphs and own not in graph_sets_named(graphs) and missing_packages():
        raise BundleError(
            f"This machine runs the {own.upper()} graphs, and could not make them again. "
            f"Give --graphs {own}, or run this where the bundle was exported."
        )
    with closing(ShownProgress()) as progress:
        result = robot_tral_export.export(
            models, encoder, progress, detector=detector, graphs=graphs
        )
        engines = Engines(result.folder, device, progress=progress)
        if own in result.graph_sets:
            engines.prepare()
    exported = {name: result.manifest.models[name] for name in result.converted}
    if json:
        parity = {name: model.parity for name, model in exported.items()}
        emit(
            event="done",
            models=str(result.folder),
            converted=result.converted,
            parity=parity,
            graphs=result.graph_sets,
            bytes=result.size,
            engine=engines.device.description,
        )
        return
    for name, model in exported.items():
        say(f"{name}: {model.source} matches torch (least cosine {min(model.parity.values()):.4f})")
    state = "ready" if exported or result.is_outdated else "up to date"
    say(f"The bundle in {result.folder} is {state}.")
    devices = " and ".join(map(str.upper, result.graph_sets))
    say(f"It has graphs for the {devices}, and takes {result.size / 1e9:.2f} GB.")
    if own not in result.graph_sets:
        say(f"This machine's {own.upper()} cannot run it, so copy it to the robot.")
