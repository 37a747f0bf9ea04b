"""From slide to features, against ../shared/tools/baseline.py, on the GPU if there is one."""

import argparse
import functools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from harness import SLIDELIGHT, forget_features, make_slide, output_of, report, scratch, tool

WITHOUT_BFLOAT16 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
TYPICAL_TILES = 10_000


def embed(slide, out, encoder, precision):
    """Run the command with nothing in the feature cache, and return its report and the whole process's seconds."""
    forget_features()
    started = time.perf_counter()
    printed = output_of(
        *SLIDELIGHT, "embed", slide, "--out", out, "--encoder", encoder, "--precision", precision, "--json"
    )
    return json.loads(printed)["slides"], time.perf_counter() - started


def encoder_rate(encoder, precision):
    """Tiles per second on tiles that are already in memory."""
    from slidelight.encoders.catalogue import find_encoder
    from slidelight.encoders.runtime import load_runtime

    runtime = load_runtime(find_encoder(encoder), 224, precision)
    batch = np.random.default_rng(0).integers(0, 256, (runtime.batch_size, 224, 224, 3), np.uint8)
    list(runtime.encode([batch] * 8))
    started = time.perf_counter()
    tiles = sum(map(len, runtime.encode([batch] * 80)))
    return tiles / (time.perf_counter() - started), runtime.description


def pipeline_rate(slide, encoder, precision):
    """Tiles per second from opening the slide to its features, with the encoder already loaded."""
    from slidelight.bags.embedding import embed_slide
    from slidelight.bags.recipe import Recipe
    from slidelight.slides.opening import open_slide

    started = time.perf_counter()
    with open_slide(slide) as opened:
        return len(embed_slide(opened, Recipe.of(encoder, precision=precision))) / (time.perf_counter() - started)


def operations_per_tile(encoder):
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    from slidelight.encoders.catalogue import find_encoder
    from slidelight.encoders.network import build_network
    from slidelight.encoders.weights import weights_file

    network = build_network(found := find_encoder(encoder), weights_file(found))
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 224, 224, 3))
    return counter.get_total_flops()


def matrix_multiply_peak():
    """The best rate of a large matrix product, in operations per second, over sizes and 16- and 32-bit floats."""
    import torch

    device, rates = "cuda" if torch.cuda.is_available() else "cpu", []
    for dtype in (torch.float32, torch.bfloat16):
        for side in (4096, 8192) if device == "cuda" else (1024, 2048):
            matrix = torch.randn(side, side, dtype=dtype, device=device)
            for _ in range(6):
                started = time.perf_counter()
                (matrix @ matrix)[0, 0].item()
                rates.append(2 * side**3 / (time.perf_counter() - started))
                if rates[-1] < max(rates) / 10:  # Emulated.
                    break
    return max(rates if device == "cuda" else [*rates, openvino_peak()])


def openvino_peak(side=1024):
    """On a CPU its kernels beat torch's, with one product on each core."""
    from slidelight.encoders.openvino_runtime import openvino

    operations = openvino.opset13
    left = operations.parameter([side, side], np.float32)
    weights = np.random.default_rng(0).random((8, side, side), np.float32) / side
    product = functools.reduce(lambda value, right: operations.matmul(value, right, False, True), weights, left)
    compiled = openvino.compile_model(openvino.Model([product], [left]), "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    queue, rates = openvino.AsyncInferQueue(compiled), []
    for _ in range(4):
        started = time.perf_counter()
        for _ in range(8 * len(queue)):
            queue.start_async([weights[0]])
        queue.wait_all()
        rates.append(8 * len(queue) * len(weights) * 2 * side**3 / (time.perf_counter() - started))
    return max(rates)


def rewritten(path, kind):
    """Return the same scan in another format."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from slidelight.slides.opening import open_slide
    from support.scanners import write_dicom_series, write_ndpi
    from support.slides import write_svs

    with open_slide(path) as slide:
        pixels = slide.thumbnail(slide.info.width)
    if kind == "ndpi":
        return write_ndpi(path.with_suffix(".ndpi"), pixels, 0.25, strip_px=1920)
    if kind == "dicom":
        return write_dicom_series(path.with_suffix(""), pixels, 0.25, quality=80)[0]
    return write_svs(path, pixels, 0.25, downsamples=(1, 4, 16), compression=33005, compressionargs={"level": 40})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoders", nargs="+", default=["resnet50-clam", "dino-vits16"])
    parser.add_argument("--precision", default="auto")
    parser.add_argument(
        "--avx2", action="store_true", help="cap both sides' instruction set, as on a CPU without bfloat16"
    )
    parser.add_argument("--format", choices=["jpeg2000", "ndpi", "dicom"], help="in place of an SVS of JPEG tiles")
    options = parser.parse_args()
    if options.avx2 and not WITHOUT_BFLOAT16.items() <= os.environ.items():
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | WITHOUT_BFLOAT16))
    with scratch() as folder:
        from slidelight.encoders.devices import gpus

        zoom = 4 if gpus() and not options.format else 1
        slide = make_slide(folder / "a.svs", 26880 * zoom, 21120 * zoom)
        slide = rewritten(slide, options.format) if options.format else slide
        for encoder in options.encoders:
            alone, runtime = encoder_rate(encoder, options.precision)  # This also compiles it.
            (ours,), wall = embed(slide, folder, encoder, options.precision)
            theirs = json.loads(
                tool("baseline.py", slide, folder / f"{slide.stem}.h5", "--encoder", encoder, "--limit", 200 * zoom**2)
            )
            rate = ours["tiles"] / ours["seconds"]
            figures = {
                "tiles_per_second": rate,
                "baseline_tiles_per_second": theirs["tiles_per_second"],
                "ratio": rate / theirs["tiles_per_second"],
                "ratio_with_start_up": ours["tiles"] / wall / theirs["tiles_per_second"],
                "cosine_mean": theirs["cosine_mean"],
                "cosine_min": theirs["cosine_min"],
                "hours_for_1000_slides": 1000 * TYPICAL_TILES / rate / 3600,
            }
            if options.precision == "auto" and not (options.avx2 or options.format):
                figures["share_of_encoder_rate"] = pipeline_rate(slide, encoder, "auto") / alone
                figures["encoder_share_of_peak"] = alone * operations_per_tile(encoder) / matrix_multiply_peak()
            report(
                {"encoder": encoder, "runtime": runtime} | {name: round(value, 4) for name, value in figures.items()}
            )


if __name__ == "__main__":
    main()
