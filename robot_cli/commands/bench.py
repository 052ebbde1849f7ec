"""robot-tral bench"""

from contextlib import closing

from robot_cli import options
from robot_cli.output import emit, say


def bench(
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.IgnoredMemory = None,
    json: options.Json = False,
) -> None:
    """Time each stage on this machine."""
    from robot_cli.progress import ShownProgress
    from robot_tral.bench import measure, peak_megabytes

    with closing(ShownProgress()) as progress:
        engine, stages = measure(models, device, threads, progress)
        rows = []
        for stage in stages:
            each, rate = round(stage.milliseconds, 2), round(1000 / stage.milliseconds, 1)
            rows.append({"name": stage.name, "milliseconds": each, "per_second": rate})
            if not json:
                say(f"{stage.name:26}{each:8.1f} ms{rate:9.1f} a second")
    if json:
        emit(engine=engine, stages=rows, peak_megabytes=peak_megabytes())
    else:
        say(f"{'peak memory':26}{peak_megabytes():8} MB")
